-- The suite's work for Lua. The argument names one job.
local jobs = {}

function jobs.calls()
  local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
  return fib(31)
end

function jobs.tables()
  local rows = {}
  for i = 1, 100000 do rows[i] = { key = i * 7919 % 100003, value = i / 3 } end
  table.sort(rows, function(a, b) return a.key < b.key end)
  return rows[500].value
end

function jobs.strings()
  local parts = {}
  for i = 1, 150000 do parts[#parts + 1] = string.format("%d:%s", i, ("x"):rep(i % 9)) end
  return select(2, table.concat(parts, " "):gsub("%d+:x+", "y"))
end

function jobs.trees()
  local function grow(depth) return depth == 0 and {} or { grow(depth - 1), grow(depth - 1) } end
  local function count(tree) return tree[1] and 1 + count(tree[1]) + count(tree[2]) or 1 end
  local nodes = 0
  for _ = 1, 15 do nodes = nodes + count(grow(13)) end
  return nodes
end

function jobs.words()
  local seen = {}
  for word in io.open("code.txt"):read(3000000):gmatch("%a+") do seen[word] = (seen[word] or 0) + 1 end
  return seen["return"]
end

function jobs.queens()
  local columns, size = {}, 9
  local function place(row)
    if row > size then return 1 end
    local ways = 0
    for column = 1, size do
      local is_free = true
      for above = 1, row - 1 do
        local apart = columns[above] - column
        if apart == 0 or apart == row - above or apart == above - row then is_free = false break end
      end
      columns[row] = column
      if is_free then ways = ways + place(row + 1) end
    end
    return ways
  end
  return place(1) + place(1) + place(1)
end

function jobs.coroutines()
  local step = coroutine.wrap(function()
    for i = 1, math.maxinteger do coroutine.yield(math.sin(i), i << 3 ~ i) end
  end)
  local sum = 0
  for _ = 1, 600000 do sum = sum + select(2, pcall(step)) end
  return string.format("%.3f", sum)
end

print(jobs[arg[1]]())
