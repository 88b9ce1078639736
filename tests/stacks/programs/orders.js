// orders.js map|find DELAY_MS: looks up each order's customer, and then asks the server of known.c, if there is a delay.
// The variable `orders` comes from a file that NODE_OPTIONS requires.
const net = require('net');
if (!global.orders) process.exit(1);

const customers = Array.from({length: 8000}, (_, id) => ({id, name: `customer ${id}`}));
const byId = new Map(customers.map(customer => [customer.id, customer]));

function findCustomer(id) {
  if (process.argv[2] === 'map') return byId.get(id);
  for (const customer of customers) if (customer.id === id) return customer;
}

function report() {
  let length = 0;
  for (let order = 0; order < global.orders; order++) length += findCustomer(order * 7919 % 8000).name.length;
  return length;
}

function fetchPrice(server) {
  server.write(`${process.argv[3]}\n`);
}

console.log(report());
if (process.argv[3]) {
  setInterval(() => {}, 10);
  const server = net.connect(5432, process.env.SERVER, () => fetchPrice(server));
  server.on('data', () => process.exit(0));
}
