# What scripts/bench-rivals prints of one program. Each case weighs the same, as in the suite's own figures.
def three: . * 1000 | round / 1000;
def mean: map(log) | add / length | exp | three;
def stage($name): .stages[] | select(.name == $name);
"\($program), against \($run[0] | stage("install").metrics.chosen):",
(stage("rivals").metrics | to_entries[] | [.value.cases[]?] as $cases | select($cases != [])
 | "  \($cases | map(.speedup) | mean) (its cases' intervals: \($cases | map(.low) | mean) to \($cases | map(.high) | mean))  \(.key)"),
(stage("levers").metrics.levers | "  the levers kept: \(join(", "))"),
($release | select(. != "") | tonumber as $before | ($run[0] | .seconds - stage("install").seconds + ($init | tonumber))
 | "  init and run, without the install and its tests: \(round) s, \(. / $before | three) times release 0.1's")
