import AttestGRPC
import AttestNetworking
import AttestSimulator
import AttestVerifier

/// A command's dealings with one server, in the part of the backend.
final class Session {
    let loop = EventLoop(label: "attestd.client")
    let address: ServerAddress
    let app: String
    let ownServer: TemporaryServer?

    private let authority: TestAuthority
    private let appID: String
    private var channels: [GRPCChannel] = []

    init(address: ServerAddress, authority: TestAuthority, app: String, appID: String, ownServer: TemporaryServer?) {
        self.address = address
        self.authority = authority
        self.app = app
        self.appID = appID
        self.ownServer = ownServer
    }

    func connect() async throws(SystemFailure) -> GRPCChannel {
        let channel = try await GRPCChannel(to: address, on: loop, timeout: .seconds(30))
        channels.append(channel)
        return channel
    }

    func closeChannels() {
        for channel in channels { channel.close() }
    }

    func makeUsers(_ count: Int, asInstallations: Bool = false) throws -> [SimulatedUser] {
        let devices = parallelMap(count) { [authority, appID] _ in SimulatedDevice(authority: authority, appID: appID) }
        guard asInstallations else { return try devices.map { try SimulatedUser(app: app, device: $0) } }
        return try devices.map { try SimulatedUser(SimulatedInstallation(app: app, device: $0)) }
    }
}
