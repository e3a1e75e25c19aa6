import AttestNetworking
import Glibc

// Several servers under load with replays, while they and their Redis nodes are killed, frozen, filled and cut off.
// Everything is started here, on the loopback of a network namespace of its own, and ends with this process.

let words = Network.isolateThisProcess()
guard (4...5).contains(words.count), let layout = RedisLayout(rawValue: words[1]), let calls = Int(words[2]),
    let faults = Int(words[3]), let mode = Mode(rawValue: words.dropFirst(4).first ?? "")
else {
    Console.error.write("usage: attestd-chaos ATTESTD single|sentinel|cluster CALLS FAULTS [--min-replicas|--plant]")
    exit(2)
}
signal(SIGPIPE, SIG_IGN)
let run = Run(program: words[0], layout: layout, mode: mode, calls: calls, faults: faults)
exit(try run.perform() ? 0 : 1)
