import AttestSystem
import Glibc

// Several servers under load with replays, while they and their Redis nodes are killed, frozen and failed over.
// Everything is started here, on loopback, and ends with this process.

let words = Array(CommandLine.arguments.dropFirst())
guard (4...5).contains(words.count), let layout = RedisLayout(rawValue: words[1]), let calls = Int(words[2]),
    let faults = Int(words[3]), [nil, "--plant"].contains(words.dropFirst(4).first)
else {
    Console.error.write("usage: attestd-chaos ATTESTD single|sentinel|cluster CALLS FAULTS [--plant]")
    exit(2)
}
signal(SIGPIPE, SIG_IGN)
let run = Run(program: words[0], layout: layout, calls: calls, faults: faults, plantsRollback: words.count == 5)
exit(try run.perform() ? 0 : 1)
