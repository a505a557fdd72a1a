# Writes GCC's .gcda file for one object.
#   OBJECT=NAME OUTPUT=FILE CALLS=TABLE ROOT=CHECKOUT BUILD=DIRECTORY awk -f gcda.awk COUNTERS [-]
# Standard input may have the bytes of a .gcno file as decimal numbers. The functions then get the numbers that it gives
# them, and the status is 1 if any has moved.

function put(word,    i) {
  for (i = 0; i < 4; ++i) {
    printf "%c", word % 256 > output
    word = int(word / 256)
  }
}

function read_byte() {
  if (at > NF) {
    at = 1
    if ((getline < "/dev/stdin") <= 0) at_end = 1
  }
  return at_end ? 0 : $(at++) + 0
}

function read_word(    low) {
  low = read_byte()
  low += 256 * read_byte()
  low += 65536 * read_byte()
  return low + 16777216 * read_byte()
}

function skip(bytes) {
  while (!at_end && bytes > NF - at + 1) {
    bytes -= NF - at + 2
    at = NF + 1
    read_byte()
  }
  at += bytes
}

function read_notes(    tag, size, number, lines, flow, left, name, byte) {
  at = NF + 1
  skip(16)
  skip(read_word() + 4)
  while (!at_end) {
    tag = read_word()
    size = read_word()
    if (tag != 16777216) {
      skip(size)
      continue
    }
    number = read_word(); lines = read_word(); flow = read_word(); left = read_word(); name = ""
    for (size -= 16 + left; left > 0 && !at_end; --left) if ((byte = read_byte()) != 0) name = name sprintf("%c", byte)
    skip(size)
    numbers[name] = number; line_sums[name] = lines; flow_sums[name] = flow
  }
}

function either(a, b,    sum, bit) {
  for (bit = 1; a + b > 0; bit *= 2) {
    if (a % 2 != b % 2) sum += bit
    a = int(a / 2); b = int(b / 2)
  }
  return sum + 0
}

function crc_of_byte(byte,    sum, i) {
  if (byte in crcs) return crcs[byte]
  sum = byte * 16777216
  for (i = 0; i < 8; ++i) sum = sum >= 2147483648 ? either(sum * 2 - 4294967296, 79764919) : sum * 2
  return crcs[byte] = sum
}

# As GCC's own, it takes in the closing NUL too.
function add_to_checksum(sum, text,    i) {
  for (i = 1; i <= length(text) + 1; ++i)
    sum = either(sum % 16777216 * 256, crc_of_byte(either(int(sum / 16777216), codes[substr(text, i, 1)])))
  return sum
}

function in_this_build(text) {
  if (text ~ /^@ROOT@/) return ENVIRON["ROOT"] substr(text, 7)
  return text ~ /^@BUILD@/ ? ENVIRON["BUILD"] substr(text, 8) : text
}

# GCC knows a static function that is called through a pointer by a checksum of its line, its paths and some names.
function call_id(trained,    part, count, sum, i) {
  if (!(trained in calls)) return trained
  if (trained in call_ids) return call_ids[trained]
  count = split(calls[trained], part, "\t")
  sum = part[2]
  for (i = 3; i <= count; ++i) sum = add_to_checksum(sum, in_this_build(part[i]))
  return call_ids[trained] = sum % 2147483648
}

function read_calls(    line, i) {
  for (i = 1; i < 256; ++i) codes[sprintf("%c", i)] = i
  while ((getline line < ENVIRON["CALLS"]) > 0) {
    sub(/\r$/, "", line)
    calls[substr(line, 1, index(line, "\t") - 1)] = line
  }
}

function put_counters(field, count,    tag, spare, i) {
  tag = field[2]
  spare = tag == common_values || tag == indirect_calls ? spare_counters : 0
  delete lacking[tag]
  put(tag); put(8 * (count - 2 + spare))
  if (tag == indirect_calls) for (i = 3; i <= count; ++i) field[i] = call_id(field[i])
  for (i = 3; i <= count; ++i) { put(field[i] % 4294967296); put(int(field[i] / 4294967296)) }
  for (i = 0; i < spare; ++i) printf "%c%c%c%c%c%c%c%c", 0, 0, 0, 0, 0, 0, 0, 0 > output
}

# A negative length stands for that many zeros.
function end_function(    tag) {
  for (tag in lacking) { put(tag); put(4294967296 - 8 * spare_counters) }
  split("", lacking)
}

function put_function(record,    field, count) {
  count = split(record, field)
  if (field[1] == "counters" && fits) put_counters(field, count)
  if (field[1] != "function") return
  end_function()
  fits = !renumbers || (field[5] in numbers && flow_sums[field[5]] == field[4])
  if (!fits) return
  if (renumbers && numbers[field[5]] != field[2]) moved = 1
  put(16777216); put(12)
  put(renumbers ? numbers[field[5]] : field[2]); put(renumbers ? line_sums[field[5]] : field[3]); put(field[4])
  lacking[common_values]; lacking[indirect_calls]
}

BEGIN {
  output = ENVIRON["OUTPUT"]; renumbers = ARGC > 2; ARGC = 2
  # GCC reads past the end of these if a function has gained copies or indirect calls, and may crash.
  common_values = 27721728; indirect_calls = 27852800; spare_counters = 128
}
{ sub(/\r$/, "") }
NR == 1 { version = $3; largest = $4 > 4294967295 ? 4294967295 : $4 }
$1 == "object" { is_wanted = substr($0, 8) == ENVIRON["OBJECT"] }
is_wanted { records[++total] = $0 }

END {
  if (total == 0) exit
  if (renumbers) read_notes()
  read_calls()
  put(1734567009); put(version); put(0); put(0); put(2701131776); put(8); put(1); put(largest)
  for (i = 1; i <= total; ++i) put_function(records[i])
  end_function()
  put(0)
  exit moved
}
