import AttestAPI
package import AttestGRPC
import AttestModel
import AttestNetworking
import AttestSupport
import Glibc

/// Calls to a running server, which block.
package final class ServerClient {
    private static let callsOverAllKeysOfASubject = [KeyRPC.block.path, KeyRPC.delete.path, KeyRPC.prune.path]

    private let loop = EventLoop(label: "attestd.client")
    private let address: ServerAddress

    package init(address: ServerAddress) {
        self.address = address
    }

    package func appNames() throws -> [String] {
        try call(RolloutRPC.listApps, ListAppsRequest()).apps
    }

    /// The app that was named or, on a server with only one, that one.
    package func app(named name: String?) throws -> String {
        if let name { return name }
        let names: [String]
        do {
            names = try appNames()
        } catch let status as Status where status.code == .permissionDenied {
            throw ToolFailure("give --app, since this caller may not list the apps")
        }
        guard names.count == 1 else {
            throw ToolFailure("give --app, as one of \(escaped(names.joined(separator: ", ")))")
        }
        return names[0]
    }

    func policy(of app: String) throws -> AppliedPolicy {
        try call(RolloutRPC.getPolicy, GetPolicyRequest(app: app))
    }

    func update(_ app: String, with change: PolicyUpdate) throws -> Policy {
        try call(RolloutRPC.updatePolicy, UpdatePolicyRequest(app: app, change: change))
    }

    func update(action: String, of app: String, with change: PolicyUpdate) throws -> Policy {
        try call(RolloutRPC.updateActionPolicy, UpdateActionPolicyRequest(app: app, action: action, change: change))
            .policy
    }

    /// For a call that is safe to repeat, in a job too long to give up on at a hiccup.
    func callWithRetries<Request: WireMessage, Response: WireMessage>(
        _ rpc: RPC<Request, Response>, _ request: Request, onRetry: () -> Void = {}
    ) throws -> Response {
        for seconds: UInt32 in [1, 2, 4] {
            do {
                return try call(rpc, request)
            } catch let status as Status where status.isTransient {
                onRetry()
                sleep(seconds)
            }
        }
        return try call(rpc, request)
    }

    /// Each call connects anew, so that a watch outlasts a restart of the server.
    func call<Request: WireMessage, Response: WireMessage>(_ rpc: RPC<Request, Response>, _ request: Request) throws
        -> Response
    {
        let timeout = Self.callsOverAllKeysOfASubject.contains(rpc.path) ? Duration.seconds(300) : .seconds(10)
        return try loop.blockingRun { [self] () async throws -> Response in
            let channel = try await GRPCChannel(to: address, on: loop, timeout: timeout)
            defer { channel.close() }
            return try await rpc.call(request, on: channel)
        }
    }
}
