// Runs the real `changeset status --since=main` in each directory named, and prints which passed.
// One process serves them all, as starting the tool takes longer than running it.
const [entry, ...directories] = process.argv.slice(2);
const print = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write = () => true;

async function passes(directory) {
  let failed = false;
  process.exit = () => void (failed = true);
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", process.exit);
  process.chdir(directory);
  process.argv = [process.argv[0], entry, "status", "--since=main"];
  delete require.cache[require.resolve(entry)];
  require(entry);
  await new Promise((resolve) => process.once("beforeExit", resolve));
  await new Promise(setImmediate);
  return !failed;
}

(async () => {
  const verdicts = [];
  for (const directory of directories) verdicts.push(await passes(directory));
  print(JSON.stringify(verdicts));
})();
