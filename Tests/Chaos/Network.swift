import AttestNetworking
import Glibc

/// The loopback network of a run. It is in a namespace of its own, so its firewall rules affect nothing else.
///
/// Each Redis process has its own address, and connects from it. The servers and their clients use 127.0.0.1.
struct Network {
    static let serversHost = "127.0.0.1"
    private static let isolatedFlag = "--in-own-network"

    let folder: String
    let loop: EventLoop

    /// Starts this program again in a new network namespace, unless it is in one. Returns its other arguments.
    static func isolateThisProcess() -> [String] {
        let arguments = Array(CommandLine.arguments.dropFirst())
        if arguments.first == isolatedFlag { return Array(arguments.dropFirst()) }
        let command = ["unshare", "--user", "--map-root-user", "--net", CommandLine.arguments[0], isolatedFlag]
        execvp(command[0], (command + arguments).map { strdup($0) } + [nil])
        Console.error.write("\(SystemFailure(toDo: "run unshare"))")
        exit(1)
    }

    func start() async throws {
        try await run("ip", "link", "set", "lo", "up")
    }

    /// Drops every packet between the two groups of addresses, as a broken link does.
    func partition(_ inside: [String], from outside: [String]) async throws {
        let first = "{ \(inside.joined(separator: ", ")) }"
        let second = "{ \(outside.joined(separator: ", ")) }"
        try await run(
            "nft",
            """
            table ip chaos {
              chain cut {
                type filter hook input priority 0
                ip saddr \(first) ip daddr \(second) drop
                ip saddr \(second) ip daddr \(first) drop
              }
            }
            """)
    }

    func heal() async throws {
        try await run("nft", "delete table ip chaos")
    }

    private func run(_ program: String, _ arguments: String...) async throws {
        // An ordinary user's PATH lacks the folder of these tools.
        let path = Files.findProgram(program) ?? "/usr/sbin/\(program)"
        try await Member(program, in: folder).runToEnd([path] + arguments, on: loop)
    }
}
