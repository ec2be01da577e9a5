local fold = require("pando.fold")
local logs = require("pando.logs")
local pando = require("pando")
local records = require("pando.records")

-- A longer output is folded in parts, to stay within the limit of memory.
local LINES_IN_A_PART = 50000

local function end_of_part(text, from)
  for _ = 1, LINES_IN_A_PART do
    from = text:find("\n", from, true)
    if not from then
      return #text
    end
    from = from + 1
  end
  return from - 1
end

---@type pando.Filter
return {
  kind = "filter",
  name = "generic",
  description = "For any command: drops colours and redraws, folds repeated lines and logs, and makes tables of JSON",
  commands = { "*" },
  composable = true,
  apply = function(run)
    local parts, from = {}, 1
    while from <= #run.output do
      local to = end_of_part(run.output, from)
      parts[#parts + 1] = pando.join(fold.repeats(logs.fold(records.fold(pando.lines(run.output:sub(from, to))))))
      from = to + 1
    end
    local text = pando.join(parts)
    if text ~= run.output and text .. "\n" ~= run.output then
      return text
    end
  end,
  tests = {
    {
      name = "a log keeps its error, its rare status and its slow request",
      command = "python server.py",
      input = [[
08:57:56 INFO GET /orders/100 200 took=10ms
08:57:56 INFO GET /users/107 200 took=15ms
08:57:56 INFO GET /orders/114 200 took=20ms
08:57:56 INFO GET /users/121 200 took=25ms
08:57:56 INFO GET /orders/128 200 took=13ms
08:57:56 INFO GET /users/135 200 took=18ms
08:57:56 INFO GET /orders/142 200 took=23ms
08:57:56 INFO GET /users/149 200 took=11ms
08:57:56 INFO GET /orders/156 200 took=16ms
08:57:56 INFO GET /users/163 404 took=21ms
08:57:56 INFO GET /orders/170 200 took=26ms
08:57:56 INFO GET /users/177 200 took=14ms
08:57:56 INFO GET /orders/184 200 took=19ms
08:57:56 ERROR deadlock in txn 88213
08:57:56 INFO GET /users/191 200 took=24ms
08:57:56 INFO GET /orders/198 200 took=12ms
08:57:56 INFO GET /users/205 200 took=4100ms
08:57:56 INFO GET /orders/212 200 took=22ms
08:57:56 INFO GET /users/219 200 took=10ms
08:57:56 INFO GET /orders/226 200 took=15ms
08:57:56 INFO GET /users/233 200 took=20ms
08:57:56 INFO GET /orders/240 200 took=25ms
08:57:56 INFO GET /users/247 200 took=13ms
08:57:56 INFO GET /orders/254 200 took=18ms
08:57:56 INFO GET /users/261 200 took=23ms
08:57:57 INFO GET /orders/268 200 took=11ms
08:57:57 INFO GET /users/275 200 took=16ms
08:57:57 INFO GET /orders/282 200 took=21ms
08:57:57 INFO GET /users/289 200 took=26ms
08:57:57 INFO GET /orders/296 200 took=14ms
08:57:57 INFO GET /users/303 200 took=19ms
08:57:57 INFO GET /orders/310 200 took=24ms
08:57:57 INFO GET /users/317 200 took=12ms
08:57:57 INFO GET /orders/324 200 took=17ms
08:57:57 INFO GET /users/331 200 took=22ms
08:57:57 INFO GET /orders/338 200 took=10ms
08:57:57 INFO GET /users/345 200 took=15ms
08:57:57 INFO GET /orders/352 200 took=20ms
08:57:57 INFO GET /users/359 200 took=25ms
08:57:57 INFO GET /orders/366 200 took=13ms
08:57:57 INFO GET /users/373 200 took=18ms
]],
      expected = [[
08:57:56 INFO GET /orders/100 200 took=10ms [×40 like this; orders ×20, users ×20; 200 ×39, 404 ×1; took: 10ms to 4100ms]
08:57:56 INFO GET /users/163 404 took=21ms
08:57:56 ERROR deadlock in txn 88213
08:57:56 INFO GET /users/205 200 took=4100ms
08:57:57 INFO GET /users/373 200 took=18ms
]],
    },
    {
      name = "records keep every digit, and strings stay apart from numbers",
      command = "python inventory.py",
      input = [[
{"next": null, "items": [{"id": 9007199254740993, "zip": "0100", "disk": {"gb": 0.0}, "state": "up"}, {"id": 9007199254740994, "zip": "0101", "disk": {"gb": 0.5}, "state": "up"}, {"id": 9007199254740995, "zip": "0102", "disk": {"gb": 1.0}, "state": "up"}, {"id": 9007199254740996, "zip": "0103", "disk": {"gb": 1.5}, "state": "up", "note": "a, b"}, {"id": 9007199254740997, "zip": "0104", "disk": {"gb": 2.0}, "state": "up"}, {"id": 9007199254740998, "zip": "0105", "disk": {"gb": 2.5}, "state": "up"}, {"id": 9007199254740999, "zip": "0106", "disk": {"gb": 3.0}, "state": "up"}, {"id": 9007199254741000, "zip": "0107", "disk": {"gb": 3.5}, "state": "down"}, {"id": 9007199254741001, "zip": "0108", "disk": {"gb": 4.0}, "state": "up"}, {"id": 9007199254741002, "zip": "0109", "disk": {"gb": 4.5}, "state": "up"}]}
]],
      expected = [[
next: null
items: [10 JSON records as a table; unless a row says otherwise, state=up]
id,zip,disk.gb,note
9007199254740993,"0100",0.0,
9007199254740994,"0101",0.5,
9007199254740995,"0102",1.0,
9007199254740996,"0103",1.5,"a, b"
9007199254740997,"0104",2.0,
9007199254740998,"0105",2.5,
9007199254740999,"0106",3.0,
9007199254741000,"0107",3.5,,state=down
9007199254741001,"0108",4.0,
9007199254741002,"0109",4.5,
]],
    },
    {
      name = "colours and repeats",
      command = "./deploy",
      input = "\27[33mwaiting for the lock\27[0m\n"
        .. "\27[33mwaiting for the lock\27[0m\n"
        .. "\27[33mwaiting for the lock\27[0m\n"
        .. "\27[33mwaiting for the lock\27[0m\n"
        .. "\27[33mwaiting for the lock\27[0m\n"
        .. "\27[33mwaiting for the lock\27[0m\n"
        .. "got it\n",
      expected = [[
waiting for the lock [×6]
got it
]],
    },
    {
      name = "a table of results is left alone",
      command = "python bench.py",
      input = [[
2026-03-01 10:00:00  n=1  0.00
2026-03-01 10:00:01  n=2  0.14
2026-03-01 10:00:02  n=4  0.29
2026-03-01 10:00:03  n=8  0.43
2026-03-01 10:00:04  n=16  0.57
2026-03-01 10:00:05  n=32  0.71
2026-03-01 10:00:06  n=64  0.86
2026-03-01 10:00:07  n=128  1.00
2026-03-01 10:00:08  n=256  1.14
2026-03-01 10:00:09  n=512  1.29
2026-03-01 10:00:10  n=1024  1.43
2026-03-01 10:00:11  n=2048  1.57
2026-03-01 10:00:12  n=4096  1.71
2026-03-01 10:00:13  n=8192  1.86
2026-03-01 10:00:14  n=16384  2.00
2026-03-01 10:00:15  n=32768  2.14
]],
      expected = false,
    },
    {
      name = "a short report in the form of a log is left alone",
      command = "python migrate.py",
      input = [[
2026-03-01T10:00:00Z INFO table t0 has 0 rows
2026-03-01T10:00:01Z INFO table t1 has 103 rows
2026-03-01T10:00:02Z INFO table t2 has 206 rows
2026-03-01T10:00:03Z INFO table t3 has 309 rows
2026-03-01T10:00:04Z INFO table t4 has 412 rows
2026-03-01T10:00:05Z INFO table t5 has 515 rows
2026-03-01T10:00:06Z INFO table t6 has 618 rows
2026-03-01T10:00:07Z INFO table t7 has 721 rows
2026-03-01T10:00:08Z INFO table t8 has 824 rows
2026-03-01T10:00:09Z INFO table t9 has 927 rows
2026-03-01T10:00:10Z INFO table t10 has 53 rows
2026-03-01T10:00:11Z INFO table t11 has 156 rows
2026-03-01T10:00:12Z INFO table t12 has 259 rows
2026-03-01T10:00:13Z INFO table t13 has 362 rows
2026-03-01T10:00:14Z INFO table t14 has 465 rows
2026-03-01T10:00:15Z INFO table t15 has 568 rows
]],
      expected = false,
    },
    {
      name = "a value with spaces in a row is quoted",
      command = "python names.py",
      input = [[
[{"id": 0, "name": "a  b"}, {"id": 1, "name": "a  b"}, {"id": 2, "name": "a  b"}, {"id": 3, "name": "a  b"}, {"id": 4, "name": "a  b"}, {"id": 5, "name": "a  b"}, {"id": 6, "name": "a  b"}, {"id": 7, "name": "a  b"}, {"id": 8, "name": "a  b"}, {"id": 9, "name": "a  b"}]
]],
      expected = [[
[10 JSON records as a table; unless a row says otherwise, name="a  b"]
id
0
1
2
3
4
5
6
7
8
9
]],
    },
  },
}
