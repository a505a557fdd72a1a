// The benchmark: three small programs that share no code with the training.

// An expression language: tokens, a parser and an evaluator.
function calculator() {
  function parse(text) {
    var tokens = text.match(/\d+|[a-z]+|\S/g), at = 0;
    function atom() {
      var token = tokens[at++];
      if (token !== '(') return /\d/.test(token) ? { value: Number(token) } : { name: token };
      var inner = sum();
      at++;
      return inner;
    }
    function chain(operand, operators) {
      var node = operand();
      while (at < tokens.length && operators.indexOf(tokens[at]) >= 0) node = { left: node, op: tokens[at++], right: operand() };
      return node;
    }
    function product() { return chain(atom, '*%'); }
    function sum() { return chain(product, '+-'); }
    return sum();
  }
  function evaluate(node, scope) {
    if (!node.op) return node.name ? scope[node.name] : node.value;
    var a = evaluate(node.left, scope), b = evaluate(node.right, scope);
    return node.op === '+' ? a + b : node.op === '-' ? a - b : node.op === '*' ? a * b : a % b;
  }
  var total = 0;
  for (var i = 1; i <= 300; i++) {
    var tree = parse('(x * ' + i + ' + y) % 97 - (y + 3) * (x % 5) + ' + i * 7);
    for (var x = 0; x < 25; x++) total += evaluate(tree, { x: x, y: i });
  }
  return total;
}

// The cheapest way across a grid, with a binary heap.
function route() {
  var size = 60, heap = [], best = {};
  function push(item) {
    var at = heap.length;
    for (; at > 0 && heap[(at - 1) >> 1].cost > item.cost; at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = item;
  }
  function pop() {
    var top = heap[0], item = heap.pop(), at = 0;
    for (var child = 1; child < heap.length; at = child, child = 2 * child + 1) {
      if (child + 1 < heap.length && heap[child + 1].cost < heap[child].cost) child++;
      if (heap[child].cost >= item.cost) break;
      heap[at] = heap[child];
    }
    if (heap.length > 0) heap[at] = item;
    return top;
  }
  push({ x: 0, y: 0, cost: 0 });
  while (heap.length > 0) {
    var here = pop(), key = here.x + ',' + here.y;
    if (key in best) continue;
    best[key] = here.cost;
    [[1, 0], [0, 1], [-1, 0], [0, -1]].forEach(function (step) {
      var x = here.x + step[0], y = here.y + step[1];
      if (x >= 0 && y >= 0 && x < size && y < size) push({ x: x, y: y, cost: here.cost + 1 + (x * 7 + y * 13) % 9 });
    });
  }
  return best[(size - 1) + ',' + (size - 1)];
}

// A report on a web server's log.
function report() {
  var lines = [], pages = {};
  for (var i = 0; i < 4000; i++) lines.push('GET /page/' + (i * 31) % 211 + ' ' + (i % 17 ? 200 : 404) + ' ' + (i * 97) % 5000);
  lines.forEach(function (line) {
    var fields = line.split(' '), page = pages[fields[1]] || (pages[fields[1]] = { path: fields[1], bytes: 0, errors: 0 });
    page.bytes += +fields[3];
    if (fields[2] !== '200') page.errors++;
  });
  var rows = Object.keys(pages).map(function (path) { return pages[path]; });
  rows.sort(function (a, b) { return b.bytes - a.bytes || (a.path < b.path ? -1 : 1); });
  return JSON.stringify(rows.slice(0, 2));
}

print(calculator(), route(), report());
