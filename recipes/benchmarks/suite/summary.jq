# What scripts/bench-suite prints.
def fixed($digits): pow(10; $digits) as $scale | (. * $scale | round) as $n | "\($n / $scale | floor).\($n % $scale + $scale | tostring | .[1:])";
def two: fixed(2);
def mean: map(log) | add / length | exp;
def gain: [.cases[].speedup] | mean;
def interval: "\(.speedup | two) (\(.low | two) to \(.high | two))";

(.[]
 | "\(.program): \([.chosen] + .levers | join(" + ")), \(gain | two), in \(.seconds | round) s",
   (.cases | to_entries[] | "  \(.value | interval)  \(.key)"),
   (.export // empty | "  all work: \(.installed | interval); from the export: \(.export | interval)",
                       (.other_compilers // {} | to_entries[] | "  the export with \(.key), over its plain build: \(.value | interval)")),
   (.trained // empty | "  the trained cases, over a build that shrinks untrained code: \(gain | fixed(3))"),
   (.rerun // empty | "  a rerun after an edit: \(round) s")),
"Geometric mean: \(map(gain) | mean | two). Worst case: \([.[].cases[].speedup] | min | two). Time: \(map(.seconds) | add | round) s.",
(map(.trained // empty | gain) | select(length > 0) | "The trained cases, over builds that shrink untrained code: \(mean | fixed(3))."),
(map(select(.rerun) | .rerun / .seconds) | select(length > 0) | "A rerun takes \(add / length | two) of the first run.")
