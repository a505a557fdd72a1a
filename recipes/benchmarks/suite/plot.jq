# Draws the suite's results as SVG: a bar for each program's mean, and a dot for each of its cases.
def mean: map(log) | add / length | exp;
def two: (. * 100 | round) as $n | "\($n / 100 | floor).\($n % 100 + 100 | tostring | .[1:])";
def x: 150 + (. - 0.95) * 900 | round;

map(.mean = ([.cases[].speedup] | mean)) | sort_by(-.mean) | (length * 24 + 34) as $bottom |
"<svg xmlns='http://www.w3.org/2000/svg' width='680' height='\($bottom + 24)' font-family='sans-serif' font-size='13'>",
"<rect width='100%' height='100%' fill='white'/>",
"<text x='10' y='18'>Speed-up over the project's own build. Bars are means, and dots are cases that were not trained on.</text>",
(1, 1.1, 1.2, 1.3, 1.4, 1.5 |
  "<path d='M\(x) 30V\($bottom)' stroke='#ccc'/><text x='\(x)' y='\($bottom + 16)' text-anchor='middle'>\(.)</text>"),
(to_entries[] | (.key * 24 + 44) as $y | .value |
  "<text x='10' y='\($y + 5)'>\(.program)</text><text x='120' y='\($y + 5)'>\(.mean | two)</text>",
  "<path d='M\(1 | x) \($y)H\(.mean | x)' stroke='#8bc7a0' stroke-width='16'/>",
  (.cases[] | "<circle cx='\(.speedup | x)' cy='\($y)' r='3' fill='#14532d'/>")),
"</svg>"
