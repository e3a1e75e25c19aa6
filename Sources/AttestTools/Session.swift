import AttestCrypto
import AttestEncoding
import AttestGRPC
import AttestNetworking
import AttestService
import AttestSimulator
import AttestStore
import AttestSystem
import AttestVerifier

/// A command's dealings with one server, in the part of the backend.
final class Session {
    let loop = EventLoop(label: "attestd.client")
    let address: Endpoint
    let app: String
    let ownServer: TemporaryServer?

    private let authority: TestAuthority
    private let appID: String
    private var channels: [GRPCChannel] = []

    init(address: Endpoint, authority: TestAuthority, app: String, appID: String, ownServer: TemporaryServer?) {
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

    /// A new installation, whose subject has the 36 bytes of a UUID.
    func makeUser() throws(Subject.Invalid) -> SimulatedUser {
        SimulatedUser(
            app: app, subject: try Subject(Array("sim-\(hex(secureRandomBytes(16)))".utf8)),
            device: SimulatedDevice(authority: authority, appID: appID))
    }
}
