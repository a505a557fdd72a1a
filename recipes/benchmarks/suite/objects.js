var sum = 0;
for (var i = 0; i < 60000; ++i) {
  var point = { x: i, y: i % 13, name: "p" + (i % 100) };
  for (var key in point) sum += key.length + (point[key] === i ? 1 : 0);
}
print(sum);
