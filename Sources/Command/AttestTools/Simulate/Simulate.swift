import AttestCrypto
import AttestNetworking
package import AttestSimulator
import AttestVerifier

/// The steps of one simulated device, each as a line of JSON. Programs read its names, so none may change.
package enum Simulate {
    package static func authority(in folder: String) throws {
        _ = try TestAuthority(keptIn: folder)
        Console.output.write(
            try jsonLine(["authority_file": "\(folder)/authority.pem", "roots_file": "\(folder)/roots.pem"]))
    }

    package static func attest(
        _ clientData: [UInt8], on path: String, requested: DeviceOptions, authorityFile: String,
        fault: AttestationFault?
    ) throws {
        let authority = try TestAuthority(file: authorityFile)
        let file = try DeviceFile(path, requested: requested)
        guard fault != .reducedSecurity || file.isMac else { throw ToolFailure("only a Mac can have reduced security") }
        try printAttestation(by: file, under: authority) { $0.attest(clientData, fault: fault) }
    }

    package static func attest(_ clientData: [UInt8], on path: String, requested: DeviceOptions, debugSecret: String)
        throws
    {
        // A debug device needs no authority, so any will do.
        try printAttestation(by: DeviceFile(path, requested: requested), under: TestAuthority()) {
            $0.attest(clientData, withDebugSecret: debugSecret)
        }
    }

    private static func printAttestation(
        by file: DeviceFile, under authority: TestAuthority, _ attest: (SimulatedDevice) -> [UInt8]
    ) throws {
        let fields = try file.withDevice(under: authority) { device in
            [
                "key_id": "\(device.publicKey.id)", "public_key": Base64.encode(device.publicKey.point),
                "attestation": Base64.encode(attest(device)),
            ]
        }
        Console.output.write(try jsonLine(fields))
    }

    package static func assert(_ clientData: [UInt8], on path: String, fault: AssertionFault?) throws {
        struct Made: Encodable {
            let keyId: String
            let assertion: String
            let counter: UInt32
        }
        // An assertion has nothing of the authority's, so any will do.
        let made = try DeviceFile(path, requested: nil).withDevice(under: TestAuthority()) { device in
            let assertion = Base64.encode(device.assert(clientData, fault: fault))
            return Made(keyId: "\(device.publicKey.id)", assertion: assertion, counter: device.counter)
        }
        Console.output.write(try jsonLine(made))
    }
}

/// A fault as it is typed, such as `other-client-data` or `receipt-old`.
package func faultName(_ fault: Any) -> String {
    if case .receipt(let inner)? = fault as? AttestationFault { return "receipt-" + faultName(inner) }
    return "\(fault)".map { $0.isUppercase ? "-" + $0.lowercased() : "\($0)" }.joined()
}
