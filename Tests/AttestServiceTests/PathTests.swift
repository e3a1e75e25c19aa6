import AttestModel
import AttestNetworking
import AttestTestSupport
import Testing

@testable import AttestService

@Suite struct PathTests {
    private static let meanings: [(String, PathMeaning)] = [
        ("/pay", .ordinary), ("/a.b/..c/.../d.", .ordinary), ("/pay?next=/../x", .ordinary),
        ("/%252e%252e/x", .ordinary),
        ("/a%", .ordinary), ("/app-attested/x", .ordinary), ("//pay", .ordinary),
        ("/feed/../pay", .ambiguous), ("/feed/.", .ambiguous), ("/feed/..?a", .ambiguous),
        ("/feed/%2e%2E/x", .ambiguous),
        ("/feed%2F..%2fx", .ambiguous), ("/feed/..;a/x", .ambiguous), ("/feed\\..\\x", .ambiguous),
        ("../x", .ambiguous),
        ("/feed/%3F/../x", .ambiguous),
        ("/app-attest/token", .deviceCall(.token)), ("/app-attest/enrol?a", .deviceCall(.enrol)),
        ("/app-attest/../pay", .unknownDeviceCall), ("/%61pp-attest/token", .unknownDeviceCall),
        ("//app-attest/token", .unknownDeviceCall), ("/app-attest%2Ftoken", .unknownDeviceCall),
    ]

    @Test(arguments: meanings) func aPathHasOneMeaning(path: String, meaning: PathMeaning) {
        #expect(PathMeaning(of: bytes(path), devicePath: bytes("/app-attest/")) == meaning)
    }

    @Test func anAmbiguousPathIsDecidedByTheAppAndNotByTheAction() async throws {
        try await withRedis { redis in
            var lenient = ActionSettings(name: "feed")
            lenient.policy.enforcePercent = 0
            let backend = try await Backend(redis) { [lenient] in $0.actions = [lenient] }
            #expect(try await backend.check("GET", "/feed/x", action: "feed").value.get().answer == nil)
            let response = try await backend.check("GET", "/feed/../pay", action: "feed").value.get()
            #expect(response.answer == .denial && response.verdict?.reason == .malformed)
        }
    }
}
