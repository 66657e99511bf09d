// A WebSocket agent that greets with the handshake's headers, echoes, and obeys: close CODE, send BYTES, exit.
// REFUSE names a header without which it refuses the upgrade. LOCAL_ORIGIN makes it accept only a localhost Origin.
import { createServer } from "node:http";
import { WebSocketServer } from "ws";

const { REFUSE, LOCAL_ORIGIN } = process.env;
const server = createServer((_, res) => res.end('{"status":"Healthy"}'));

function verifyClient({ req, origin }, answer) {
  if (LOCAL_ORIGIN && !origin?.includes("localhost")) return answer(false, 403, "Invalid Origin");
  return answer(!REFUSE || REFUSE in req.headers, 403);
}

new WebSocketServer({ server, path: "/ws", verifyClient }).on("connection", (socket, req) => {
  socket.on("error", () => {});
  socket.on("close", (code, reason) => console.log(`closed ${code} ${reason}`.trim()));
  socket.send(JSON.stringify(req.headers));
  socket.on("message", (data, binary) => {
    const [order, argument] = binary ? [] : String(data).split(" ");
    if (order === "close") socket.close(Number(argument), "as asked");
    else if (order === "send") socket.send(Buffer.alloc(Number(argument)));
    else if (order === "exit") process.exit(1);
    else socket.send(data.length > 1000 ? `${data.length} bytes` : data, { binary });
  });
});
server.listen(8080, "0.0.0.0");
