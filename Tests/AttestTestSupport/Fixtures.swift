import AttestCrypto
package import AttestModel
import AttestNetworking
package import AttestSimulator
import AttestStore
package import AttestVerifier

package let testAppID = "ABCDE12345.com.example.shop"
package let testAuthority = TestAuthority()

package func testRoots() throws -> TrustRoots {
    try TrustRoots(pem: testAuthority.rootsPEM)
}

package func makeDevice(_ profile: DeviceProfile = .iOS27) -> SimulatedDevice {
    SimulatedDevice(authority: testAuthority, appID: testAppID, profile: profile)
}

package func makeSubject(_ text: String? = nil) throws -> Subject {
    try Subject(bytes(text ?? "user-\(Base64.encode(secureRandomBytes(12)))"))
}

package func bytes(_ text: String) -> [UInt8] {
    Array(text.utf8)
}

package func withTemporaryFolder<Value>(_ body: (String) async throws -> Value) async throws -> Value {
    let folder = try Files.makeTemporaryFolder()
    defer { Files.remove(folder) }
    return try await body(folder)
}

package struct TimedOut: Error {}

/// Waits for something that must happen. The limit only keeps a broken test from hanging.
package func eventually(_ condition: () async throws -> Bool) async throws {
    let deadline = Moment.now + .seconds(30)
    while (try? await condition()) != true {
        guard Moment.now < deadline else { throw TimedOut() }
        try await Task.sleep(for: .milliseconds(10))
    }
}
