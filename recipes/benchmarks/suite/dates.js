var length = 0;
for (var i = 0; i < 20000; ++i) length += encodeURIComponent(new Date(Date.UTC(2000, i % 12, i % 28)).toISOString()).length;
print(length);
