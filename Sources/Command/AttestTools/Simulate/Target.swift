package import AttestGRPC
import AttestNetworking
import AttestSimulator

/// The server that a command drives with simulated devices.
package enum Target {
    /// One that the command starts and stops itself.
    case temporary(DevelopmentFolder.Options)
    /// One that trusts the authority in the file, for this app.
    case running(at: ServerAddress, authorityFile: String, app: String, appID: String)

    /// Runs `body` on a loop, and blocks until it is done.
    func drive<Value: Sendable>(_ body: @escaping (Session) async throws -> Value) throws -> Value {
        let session: Session
        switch self {
        case .temporary(let options):
            let server = try TemporaryServer(options)
            session = Session(
                address: server.address, authority: server.authority, app: DevelopmentFolder.app,
                appID: DevelopmentFolder.appID, ownServer: server)
        case .running(let address, let authorityFile, let app, let appID):
            session = Session(
                address: address, authority: try TestAuthority(file: authorityFile), app: app, appID: appID,
                ownServer: nil)
        }
        defer { session.ownServer?.stop() }
        return try session.loop.blockingRun { () async throws -> Value in
            defer { session.closeChannels() }
            return try await body(session)
        }
    }
}
