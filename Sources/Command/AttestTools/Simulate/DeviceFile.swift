import AttestCrypto
import AttestNetworking
package import AttestSimulator
import AttestSupport
package import AttestVerifier
import FoundationEssentials
import Glibc

/// What a new simulated device is like. For one that exists, what is given must be what it is.
package struct DeviceOptions {
    package var appID: String?
    package var environment: AppEnvironment?
    package var profile: DeviceProfile?

    package init() {}
}

/// A simulated device between two commands. Commands for devices in one folder take turns.
final class DeviceFile {
    private struct Record: Codable {
        var format = 1
        let appId: String
        let environment: String
        let profile: String
        var counter: UInt32
        let privateKey: String
    }

    private let path: String
    /// On the folder, since the file is replaced at each change.
    private let lock: OpenFile
    private var record: Record

    /// With `requested`, it makes the device if there is none.
    init(_ path: String, requested: DeviceOptions?) throws {
        self.path = path
        lock = try OpenFile(Files.folder(of: path), flags: O_RDONLY)
        try lock.waitForLock()
        if let requested, !Files.exists(path) {
            record = Record(
                appId: requested.appID ?? DevelopmentFolder.appID,
                environment: (requested.environment ?? .development).rawValue,
                profile: (requested.profile ?? .iOS27).rawValue, counter: 0,
                privateKey: Base64.encode(SigningKey().pkcs8))
            return
        }
        guard Files.exists(path) else {
            throw ToolFailure("\(escaped(path)) is missing; attestd simulate attest makes it")
        }
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        guard let stored = try? decoder.decode(Record.self, from: Data(Files.readText(path).utf8)), stored.format == 1
        else {
            throw ToolFailure("\(escaped(path)) is not a simulated device of format 1")
        }
        record = stored
        let pairs = [
            (requested?.appID, record.appId), (requested?.environment?.rawValue, record.environment),
            (requested?.profile?.rawValue, record.profile),
        ]
        for case (let wanted?, let actual) in pairs where wanted != actual {
            throw ToolFailure(
                "the device in \(escaped(path)) has \(quoted(actual)), not \(quoted(wanted)); use another file")
        }
    }

    var isMac: Bool {
        record.profile == DeviceProfile.macOS27.rawValue
    }

    /// Stores the counter that `use` leaves.
    func withDevice<Value>(under authority: TestAuthority, _ use: (inout SimulatedDevice) -> Value) throws -> Value {
        guard let environment = AppEnvironment(rawValue: record.environment),
            let profile = DeviceProfile(rawValue: record.profile),
            let key = try? SigningKey(der: Base64.decode(Array(record.privateKey.utf8)) ?? []), key.isP256
        else { throw ToolFailure("the environment, the profile or the key in \(escaped(path)) is damaged") }
        var device = SimulatedDevice(
            authority: authority, appID: record.appId, environment: environment, profile: profile, key: key)
        device.counter = record.counter
        let value = use(&device)
        record.counter = device.counter
        try Files.write(jsonLine(record) + "\n", to: path)
        return value
    }
}
