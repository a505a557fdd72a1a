# Writes GCC's .gcda file for one object.
#   OBJECT=NAME OUTPUT=FILE awk -f gcda.awk COUNTERS [-]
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

function put_function(record,    field, count, i) {
  count = split(record, field)
  if (field[1] == "counters" && fits) {
    put(field[2]); put(8 * (count - 2))
    for (i = 3; i <= count; ++i) { put(field[i] % 4294967296); put(int(field[i] / 4294967296)) }
  }
  if (field[1] != "function") return
  fits = !renumbers || (field[5] in numbers && flow_sums[field[5]] == field[4])
  if (!fits) return
  if (renumbers && numbers[field[5]] != field[2]) moved = 1
  put(16777216); put(12)
  put(renumbers ? numbers[field[5]] : field[2]); put(renumbers ? line_sums[field[5]] : field[3]); put(field[4])
}

BEGIN { output = ENVIRON["OUTPUT"]; renumbers = ARGC > 2; ARGC = 2 }
{ sub(/\r$/, "") }
NR == 1 { version = $3; largest = $4 > 4294967295 ? 4294967295 : $4 }
$1 == "object" { is_wanted = substr($0, 8) == ENVIRON["OBJECT"] }
is_wanted { records[++total] = $0 }

END {
  if (total == 0) exit
  if (renumbers) read_notes()
  put(1734567009); put(version); put(0); put(0); put(2701131776); put(8); put(1); put(largest)
  for (i = 1; i <= total; ++i) put_function(records[i])
  put(0)
  exit moved
}
