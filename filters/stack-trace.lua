local frames = require("pando.frames")
local pando = require("pando")
local python = require("pando.python")

---@type pando.Filter
return {
  kind = "filter",
  name = "stack-trace",
  description = "Folds library frames and repeats in the stack traces of Python, the JVM, Node, Rust, Go and Ruby",
  sniff = {
    [[^  File ".+", line [0-9]+, in ]],
    [[^[ |+]*(Exception Group )?Traceback \(most recent call last\):$|^[Ss]tack backtrace:$|^goroutine [0-9]+ .*:$]],
    [[^[ \t]+(at .*(\.(java|kt|scala):[0-9]+\)|:[0-9]+:[0-9]+\)?$)|from .*:[0-9]+:in )]],
  },
  composable = true,
  apply = function(run)
    local lines = pando.lines(run.output)
    local folded = python.fold_tracebacks(frames.fold(lines))
    return #folded < #lines and pando.join(frames.relative(frames.without_addresses(folded), run.cwd)) or nil
  end,
  tests = {
    {
      name = "Python",
      command = "python a.py",
      exit_code = 1,
      input = [[
Traceback (most recent call last):
  File "/srv/app/a.py", line 4, in <module>
    load("{")
  File "/srv/app/a.py", line 3, in load
    return json.loads(text)
           ^^^^^^^^^^^^^^^^
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/__init__.py", line 346, in loads
    return _default_decoder.decode(s)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py", line 337, in decode
    obj, end = self.raw_decode(s, idx=_w(s, 0).end())
               ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py", line 353, in raw_decode
    obj, end = self.scan_once(s, idx)
               ^^^^^^^^^^^^^^^^^^^^^^
json.decoder.JSONDecodeError: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)
]],
      expected = [[
Traceback (most recent call last):
  File "/srv/app/a.py", line 4, in <module>
    load("{")
  File "/srv/app/a.py", line 3, in load
    return json.loads(text)
  ... 2 library frames
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py", line 353, in raw_decode
    obj, end = self.scan_once(s, idx)
json.decoder.JSONDecodeError: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)
]],
    },
    {
      name = "the JVM, with causes",
      command = "java -cp out App",
      exit_code = 1,
      input = [[
Exception in thread "main" java.util.concurrent.CompletionException: java.lang.IllegalStateException: bad row in transfers.csv
	at java.base/java.util.concurrent.CompletableFuture.encodeThrowable(CompletableFuture.java:315)
	at java.base/java.util.concurrent.CompletableFuture.completeThrowable(CompletableFuture.java:320)
	at java.base/java.util.concurrent.CompletableFuture$AsyncSupply.run(CompletableFuture.java:1770)
	at java.base/java.lang.Thread.run(Thread.java:840)
Caused by: java.lang.IllegalStateException: bad row in transfers.csv
	at App.parseAmount(App.java:9)
	at java.base/java.util.stream.ReferencePipeline$4$1.accept(ReferencePipeline.java:214)
	at java.base/java.util.AbstractList$RandomAccessSpliterator.forEachRemaining(AbstractList.java:720)
	at java.base/java.util.stream.AbstractPipeline.copyInto(AbstractPipeline.java:509)
	at java.base/java.util.stream.AbstractPipeline.wrapAndCopyInto(AbstractPipeline.java:499)
	at java.base/java.util.stream.ReduceOps$ReduceOp.evaluateSequential(ReduceOps.java:921)
	at java.base/java.util.stream.AbstractPipeline.evaluate(AbstractPipeline.java:234)
	at java.base/java.util.stream.IntPipeline.reduce(IntPipeline.java:515)
	at java.base/java.util.stream.IntPipeline.sum(IntPipeline.java:473)
	at App.lambda$main$0(App.java:14)
	at java.base/java.util.concurrent.CompletableFuture$AsyncSupply.run(CompletableFuture.java:1768)
	... 1 more
Caused by: java.lang.NumberFormatException: For input string: "1,200"
	at java.base/java.lang.NumberFormatException.forInputString(NumberFormatException.java:67)
	at java.base/java.lang.Integer.parseInt(Integer.java:668)
	at java.base/java.lang.Integer.parseInt(Integer.java:786)
	at App.parseAmount(App.java:7)
	... 11 more
]],
      expected = [[
Exception in thread "main" java.util.concurrent.CompletionException: java.lang.IllegalStateException: bad row in transfers.csv
	at java.base/java.util.concurrent.CompletableFuture.encodeThrowable(CompletableFuture.java:315)
	... 3 library frames
Caused by: java.lang.IllegalStateException: bad row in transfers.csv
	at App.parseAmount(App.java:9)
	... 8 library frames
	at App.lambda$main$0(App.java:14)
	... 1 library frame
	... 1 more
Caused by: java.lang.NumberFormatException: For input string: "1,200"
	... 3 library frames
	at App.parseAmount(App.java:7)
	... 11 more
]],
    },
    {
      name = "Node",
      command = "node a.js",
      exit_code = 1,
      input = [[
/srv/app/a.js:1
function load(s){ try { return JSON.parse(s) } catch (e) { throw new Error("bad config", {cause:e}) } }
                                                           ^

Error: bad config
    at load (/srv/app/a.js:1:66)
    at Array.map (<anonymous>)
    ... 6 lines matching cause stack trace ...
    at node:internal/main/run_main_module:28:49 {
  [cause]: SyntaxError: Expected property name or '}' in JSON at position 1
      at JSON.parse (<anonymous>)
      at load (/srv/app/a.js:1:37)
      at Array.map (<anonymous>)
      at Object.<anonymous> (/srv/app/a.js:2:7)
      at Module._compile (node:internal/modules/cjs/loader:1521:14)
      at Module._extensions..js (node:internal/modules/cjs/loader:1623:10)
      at Module.load (node:internal/modules/cjs/loader:1266:32)
      at Module._load (node:internal/modules/cjs/loader:1091:12)
      at Function.executeUserEntryPoint [as runMain] (node:internal/modules/run_main:164:12)
      at node:internal/main/run_main_module:28:49
}

Node.js v20.20.2
]],
      expected = [[
/srv/app/a.js:1
function load(s){ try { return JSON.parse(s) } catch (e) { throw new Error("bad config", {cause:e}) } }
                                                           ^

Error: bad config
    at load (/srv/app/a.js:1:66)
    ... 1 library frame
    ... 6 lines matching cause stack trace ...
    at node:internal/main/run_main_module:28:49 {
  [cause]: SyntaxError: Expected property name or '}' in JSON at position 1
      ... 1 library frame
      at load (/srv/app/a.js:1:37)
      ... 1 library frame
      at Object.<anonymous> (/srv/app/a.js:2:7)
      ... 6 library frames
}

Node.js v20.20.2
]],
    },
    {
      name = "Rust",
      command = "./shop",
      exit_code = 101,
      input = [[
starting

thread 'main' (32117) panicked at src/lib.rs:11:15:
called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
   1: core::panicking::panic_fmt
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80:14
   2: core::result::unwrap_failed
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/result.rs:1867:5
   3: core::result::Result<T,E>::unwrap
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/result.rs:1233:23
   4: shop::parse
             at ./src/lib.rs:11:15
   5: shop::main
             at ./src/main.rs:1:35
   6: core::ops::function::FnOnce::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
]],
      expected = [[
starting

thread 'main' (32117) panicked at src/lib.rs:11:15:
called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }
stack backtrace:
   ... 4 library frames
   4: shop::parse
             at ./src/lib.rs:11:15
   5: shop::main
             at ./src/main.rs:1:35
   ... 1 library frame
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
]],
    },
    {
      name = "Go",
      command = "./shop",
      exit_code = 1,
      input = [[
panic: runtime error: index out of range [6] with length 2

goroutine 1 [running]:
main.main.func1.1(0x659bae08000?, 0x659badb6550?)
	/srv/app/a.go:5 +0x35
sort.insertionSort_func({0x659bae0eea0?, 0x659bae12000?}, 0x0, 0x2)
	/usr/local/go/src/sort/zsortfunc.go:12 +0xa6
sort.pdqsort_func({0x659bae0eea0?, 0x659bae12000?}, 0x18?, 0x4852a0?, 0x659badb6670?)
	/usr/local/go/src/sort/zsortfunc.go:73 +0x319
sort.Slice({0x483ce0?, 0x659bae08000?}, 0x659bae0eea0)
	/usr/local/go/src/sort/slice.go:29 +0xc5
main.main.func1()
	/srv/app/a.go:5 +0x77
sync.(*Once).doSlow(0x526508?, 0x659bad821e0?)
	/usr/local/go/src/sync/once.go:78 +0xac
sync.(*Once).Do(...)
	/usr/local/go/src/sync/once.go:69
main.main()
	/srv/app/a.go:5 +0x30
exit status 2
]],
      expected = [[
panic: runtime error: index out of range [6] with length 2

goroutine 1 [running]:
main.main.func1.1(0x659bae08000?, 0x659badb6550?)
	/srv/app/a.go:5
... 3 library frames
main.main.func1()
	/srv/app/a.go:5
... 2 library frames
main.main()
	/srv/app/a.go:5
exit status 2
]],
    },
    {
      name = "mutual recursion is given once",
      command = "python rec.py",
      exit_code = 1,
      input = [[
Traceback (most recent call last):
  File "/srv/app/rec.py", line 5, in <module>
    a(0)
  File "/srv/app/rec.py", line 3, in a
    def a(n): return b(n)
                     ^^^^
  File "/srv/app/rec.py", line 4, in b
    def b(n): return a(n + 1)
                     ^^^^^^^^
  File "/srv/app/rec.py", line 3, in a
    def a(n): return b(n)
                     ^^^^
  File "/srv/app/rec.py", line 4, in b
    def b(n): return a(n + 1)
                     ^^^^^^^^
  File "/srv/app/rec.py", line 3, in a
    def a(n): return b(n)
                     ^^^^
  File "/srv/app/rec.py", line 4, in b
    def b(n): return a(n + 1)
                     ^^^^^^^^
  File "/srv/app/rec.py", line 3, in a
    def a(n): return b(n)
                     ^^^^
  File "/srv/app/rec.py", line 4, in b
    def b(n): return a(n + 1)
                     ^^^^^^^^
RecursionError: maximum recursion depth exceeded
]],
      expected = [[
Traceback (most recent call last):
  File "/srv/app/rec.py", line 5, in <module>
    a(0)
  File "/srv/app/rec.py", line 3, in a
    def a(n): return b(n)
  File "/srv/app/rec.py", line 4, in b
    def b(n): return a(n + 1)
  ... these 2 frames 4 times
RecursionError: maximum recursion depth exceeded
]],
    },
    {
      name = "a trace in a patch is data",
      command = "./review",
      input = [[
diff --git a/trace.txt b/trace.txt
index 1dd0cbf..928e241 100644
--- a/trace.txt
+++ b/trace.txt
@@ -1,8 +1,8 @@
-Exception in thread "main" java.lang.IllegalStateException: bad port
+Exception in thread "main" java.lang.IllegalStateException: bad host
 	at A.f(A.java:1)
 	at A.lambda$main$0(A.java:2)
 	at java.base/java.lang.Iterable.forEach(Iterable.java:75)
 	at A.main(A.java:2)
 Caused by: java.lang.NumberFormatException: For input string: "x1"
 	at java.base/java.lang.NumberFormatException.forInputString(NumberFormatException.java:67)
 	at java.base/java.lang.Integer.parseInt(Integer.java:668)
]],
      expected = false,
    },
    {
      name = "a traceback that ends as an earlier one",
      command = "cd /srv/app && python r.py",
      exit_code = 1,
      input = [[
Traceback (most recent call last):
  File "/srv/app/r.py", line 5, in <module>
    tax("de")
  File "/srv/app/r.py", line 3, in tax
    return rates.rate(c)
           ^^^^^^^^^^^^^
  File "/srv/app/rates.py", line 2, in rate
    return lookup(country.upper())
           ^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/app/rates.py", line 4, in lookup
    raise LookupError("the table of rates is not loaded")
LookupError: the table of rates is not loaded
Traceback (most recent call last):
  File "/srv/app/r.py", line 8, in <module>
    tax("fr")
  File "/srv/app/r.py", line 3, in tax
    return rates.rate(c)
           ^^^^^^^^^^^^^
  File "/srv/app/rates.py", line 2, in rate
    return lookup(country.upper())
           ^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/app/rates.py", line 4, in lookup
    raise LookupError("the table of rates is not loaded")
LookupError: the table of rates is not loaded
]],
      expected = [[
Traceback (most recent call last):
  File "r.py", line 5, in <module>
    tax("de")
  File "r.py", line 3, in tax
    return rates.rate(c)
  File "rates.py", line 2, in rate
    return lookup(country.upper())
  File "rates.py", line 4, in lookup
    raise LookupError("the table of rates is not loaded")
LookupError: the table of rates is not loaded
Traceback (most recent call last):
  File "r.py", line 8, in <module>
    tax("fr")
  ... then the same frames as for this error above
LookupError: the table of rates is not loaded
]],
    },
  },
}
