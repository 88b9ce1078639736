// Keeps many small objects, under another name than "node". Prints the size of V8's young generation, in MiB.
process.title = 'rows';
const rows = [];
for (const started = Date.now(); rows.length < 600000 || Date.now() - started < 1100;)
  rows[rows.length < 600000 ? rows.length : 0] = {id: rows.length, name: `row ${rows.length}`, tags: [1, 2]};
console.log(require('v8').getHeapSpaceStatistics().find(space => space.space_name === 'new_space').space_size >> 20);
