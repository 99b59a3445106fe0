// Loads the Yjs updates in the files that are named, prints the document, and writes an edit to reply.yjs.
const fs = require("node:fs");
const Y = require("yjs");

const doc = new Y.Doc();
for (const file of process.argv.slice(2)) Y.applyUpdate(doc, fs.readFileSync(file));
console.log(JSON.stringify({ text: doc.getText("text").toString(), tasks: doc.getArray("tasks").toJSON() }));

const before = Y.encodeStateVector(doc);
doc.getText("text").insert(0, "From JavaScript 🙂 ");
fs.writeFileSync("reply.yjs", Y.encodeStateAsUpdate(doc, before));
