import AttestCrypto
package import AttestVerifier

/// The ways in which operating systems lay out their objects.
package enum DeviceProfile: String, CaseIterable, Sendable {
    case iOS17 = "ios17"
    case iOS27 = "ios27"
    case macOS27 = "macos"

    /// What a store build reports on this system.
    package var usualBuild: Build? {
        switch self {
        case .iOS17: nil
        case .iOS27: Build(category: .appStore, bundleVersion: "1")
        case .macOS27: Build(category: .developerID, bundleVersion: nil, codeHash: sha256(Array(rawValue.utf8)))
        }
    }

    var flags: UInt8 {
        self == .iOS17 ? 0x40 : 0xC0
    }

    func authenticatorExtensions(for build: Build?) -> [UInt8] {
        guard let build else { return [] }
        var fields: [(CBOR, CBOR)] = []
        if let codeHash = build.codeHash {
            fields.append((.text("apple_cd_hash_hash_01"), .bytes(codeHash)))
            fields.append((.text("apple_cd_hash_type_01"), .bytes([2])))
        }
        if let version = build.bundleVersion {
            fields.append((.text("apple_bundle_version_01"), .text(version)))
        }
        if let category = build.category {
            let littleEndian = withUnsafeBytes(of: category.rawValue.littleEndian, Array.init)
            fields.append((.text("apple_validation_category_01"), .bytes(littleEndian)))
        }
        return CBOR.map(fields).encoded
    }

    func leafExtensions(appID: String, nonce: [UInt8], hasFullSecurity: Bool) -> [[UInt8]] {
        let description =
            [number(4, 10)] + (1200...1203).map { number($0, 0) } + [text(1204, appID), number(1206, 4)]
            + [1207, 1209, 1210, 1211].map { number($0, 0) }
        let common = [
            apple(OID.appleKeyDescription, description), apple(OID.appleSystem, systemFields),
            apple(OID.appleNonce, [DER.element(.context(1), DER.octets(nonce))]),
        ]
        guard self != .iOS17 else { return common }
        let usage = CertifiedKey.certificateExtension(OID.encode(2, 5, 29, 37), DER.sequence(DER.oid(OID.apple(4, 24))))
        let policy = self == .macOS27 && hasFullSecurity ? Self.macAccessControl : Self.phoneAccessControl
        return [usage] + common + [apple(OID.appleAccessControl, [DER.element(.context(3), DER.octets(policy))])]
    }

    private var systemFields: [[UInt8]] {
        guard self != .iOS17 else { return [text(1400, "17.2.1"), number(1104, 2), text(1403, "21C66")] }
        return [text(1400, "27.0"), number(1104, 2), text(1401, "1.0.248"), text(1403, "24A446")]
            + [1404, 1405].map { text($0, "27.0") } + (1406...1413).map { number($0, 0) }
            + (1418...1420).map { text($0, "24.1.446.0.0,0") } + [text(1026, self == .iOS27 ? "iphoneos" : "macosx")]
    }

    private static let macAccessControl = Base64.decode(Array(fullSecurityAccessControl.utf8)) ?? []

    private static let phoneAccessControl = DER.sequence(
        DER.element(.utf8String, Array("11".utf8)),
        DER.sequence(
            ["okd", "oa", "osgn", "odel", "ock"].flatMap {
                DER.sequence(DER.element(.utf8String, Array($0.utf8)), DER.element(.context(1), DER.isTrue))
            }))

    private func apple(_ id: [UInt8], _ fields: [[UInt8]]) -> [UInt8] {
        CertifiedKey.certificateExtension(id, DER.sequence(fields.reduce([], +)))
    }

    private func text(_ tag: Int, _ value: String) -> [UInt8] {
        DER.element(.context(tag), DER.octets(value.utf8))
    }

    private func number(_ tag: Int, _ value: Int) -> [UInt8] {
        DER.element(.context(tag), DER.integer(value))
    }
}
