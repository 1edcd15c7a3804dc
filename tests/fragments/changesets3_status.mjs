// As changesets_status.cjs, for version 3, which is a module.
const [entry, ...directories] = process.argv.slice(2);
const print = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write = () => true;

const verdicts = [];
for (const directory of directories) {
  let failed = false;
  process.exit = () => void (failed = true);
  process.chdir(directory);
  process.argv = [process.argv[0], entry, "status", "--since=main"];
  await import(`${entry}?${verdicts.length}`);
  verdicts.push(!failed);
}
print(JSON.stringify(verdicts));
