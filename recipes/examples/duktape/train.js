// Training: a little of everything that scripts do, so that no common path of the engine is taken for cold.
var seed = 1;
function random(limit) {
  seed = (seed * 48271) % 2147483647;
  return seed % limit;
}

function arithmetic() {
  var sieve = [], primes = 0, area = 0, bits = 0, i, j;
  for (i = 2; i < 20000; i++) {
    if (sieve[i]) continue;
    primes++;
    for (j = i * 2; j < 20000; j += i) sieve[j] = true;
  }
  for (i = 0; i < 15000; i++) {
    area += Math.sqrt(1 - (i / 15000) * (i / 15000)) - Math.abs(Math.floor(i / 7) - Math.min(i, 9)) * 1e-9;
    bits = ((bits << 3) ^ (i >>> 1) | (i & 5)) >> 1;
  }
  return primes + Math.round(area) + bits;
}

function calls() {
  function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
  function counter(step) { var value = 0; return function () { return value += step; }; }
  var total = fibonacci(20);
  for (var i = 0; i < 2000; i++) {
    var next = counter(i);
    total += next() + next.call(null) + Math.max.apply(null, [i, 7]);
  }
  return total;
}

function Tree(key) { this.key = key; this.left = null; this.right = null; }
Tree.prototype.insert = function (key) {
  var side = key < this.key ? 'left' : 'right';
  if (this[side] === null) this[side] = new Tree(key); else this[side].insert(key);
};
Tree.prototype.height = function () {
  return 1 + Math.max(this.left ? this.left.height() : 0, this.right ? this.right.height() : 0);
};

function objects() {
  var tree = new Tree(5000), tally = {}, kinds = 0, i;
  for (i = 0; i < 2000; i++) tree.insert(random(10000));
  for (i = 0; i < 8000; i++) {
    var key = 'k' + random(500);
    tally[key] = (tally[key] || 0) + 1;
  }
  for (var name in tally) if (tally.hasOwnProperty(name) && typeof tally[name] === 'number') kinds++;
  return tree.height() + kinds + Object.keys(tally).length;
}

function arrays() {
  var list = [];
  for (var i = 0; i < 2500; i++) list.push(random(1000));
  list.sort(function (a, b) { return a - b; });
  var total = list.map(function (n) { return n * 2; }).filter(function (n) { return n % 3 !== 0; })
      .reduce(function (sum, n) { return sum + n; }, 0);
  while (list.length > 100) total += list.pop() + list.slice(0, 3).concat([1]).indexOf(1);
  return total;
}

function strings() {
  var words = [], total = 0, i;
  for (i = 0; i < 2500; i++) words.push(String.fromCharCode(97 + random(26), 97 + random(26)) + random(100));
  var text = words.join(' ');
  for (i = 0; i < text.length; i++) {
    switch (text.charAt(i)) {
      case ' ': total++; break;
      case 'e': total += text.substring(i, i + 3).toUpperCase().length; break;
      default: total += text.charCodeAt(i) & 1;
    }
  }
  return total + text.replace(/([a-f]+)(\d+)/g, '$2$1').split(' ').length + text.match(/\b\w+7\b/g).length;
}

function documents() {
  var rows = [], caught = 0, i;
  for (i = 0; i < 600; i++) rows.push({ id: i, name: 'row ' + i, tags: ['a', i % 2 === 0], score: i / 8 });
  JSON.parse(JSON.stringify(rows)).forEach(function (row) {
    try {
      if (row.id % 5 === 0) throw new RangeError(row.name);
    } catch (error) {
      caught += error instanceof RangeError ? parseInt(error.message.slice(4), 10) : 0;
    }
  });
  return caught + eval('(function (n) { return n * 2; })(21)');
}

[arithmetic, calls, objects, arrays, strings, documents].forEach(function (part) {
  var total = 0;
  for (var round = 0; round < 3; round++) total += part();
  print(part.name, total);
});
