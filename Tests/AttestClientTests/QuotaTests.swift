import AttestSimulatedPhone
import AttestSupport
import Foundation
import FoundationNetworking
import Testing

@testable import AttestClient

extension SessionTests {
    @Test func anAllowanceOutlastsTheKeyAndItsRefusalIsNotSentAgain() async throws {
        try await Gateway.run(paymentsForLife: 2) { gateway, session throws in
            #expect(try await session.result("POST", "/pay", proof: .assertion) == "verified")
            gateway.phone.state.withLock { $0.loseKeys() }
            gateway.record.withLock { $0.clock += 60 }
            #expect(try await session.result("POST", "/pay", proof: .assertion) == "verified")
            #expect(gateway.count(of: "enrol") == 2)

            let (_, refusal) = try await session.data(for: Gateway.request("GET", "/pay"), proof: .assertion)
            #expect((refusal as? HTTPURLResponse)?.statusCode == 429 && gateway.count(of: "pay") == 3)
            #expect(try await session.quotas() == [AttestQuota(name: "ever", limit: 2, remaining: 0, resetsIn: nil)])
        }
    }

    @Test func whatIsLeftIsReadFromAResponse() {
        let headers = [
            "RateLimit-Policy": #""daily";q=20;w=86400, "ever";q=1125899906842624"#,
            "RateLimit": #""daily";r=17;t=5400, "ever";r=0, "other";r=1, junk"#,
        ]
        let expected = [
            AttestQuota(name: "daily", limit: 20, remaining: 17, resetsIn: 5400),
            AttestQuota(name: "ever", limit: 1 << 50, remaining: 0, resetsIn: nil),
        ]
        #expect(AttestQuota.all(in: Gateway.reply(200, headers).1) == expected)
        #expect(AttestQuota.all(in: Gateway.reply(200).1).isEmpty)
    }
}
