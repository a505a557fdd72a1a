# One program's figures, from the files that scripts/bench-suite has left in its directory.
def metrics: .stages | map({(.name): .metrics}) | add;
reduce inputs as $each ({}; .[input_filename] = $each)
| (.["done.json"] | metrics) as $run
| $run.install.chosen as $chosen
| {$program, $chosen,
   levers: ($run[$chosen].levers // []),
   seconds: (.["done.json"].seconds + ($init | tonumber)),
   cases: ($run.benchmark[$chosen].cases // {"every case": {speedup: 1, low: 1, high: 1}}),
   export: .["done-export.json"].verification,
   trained: (.["done-small.json"] | if . then metrics.trained | first(.[]) else null end),
   rerun: .["done-edit.json"].seconds}
