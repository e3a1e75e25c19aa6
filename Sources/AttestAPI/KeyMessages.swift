import AttestService
import AttestStore
import AttestVerifier
import CAttestMessages

extension Subject {
    init(_ wire: ProtobufCBinaryData) throws(CallFailure) {
        do {
            try self.init(wire.bytes)
        } catch {
            throw .invalidArgument(error.description)
        }
    }
}

extension EnrolledKey {
    init(_ wire: Attestd__V1__Key) throws(CallFailure) {
        guard let publicKey = try? PublicKey(point: wire.public_key.bytes) else {
            throw .invalidArgument("public_key is not a point on P-256")
        }
        self.init(publicKey: publicKey, subject: try Subject(wire.subject), attestedAt: wire.attested_at?.pointee.date)
        counter = wire.counter
        lastUsedAt = wire.last_used_at?.pointee.date
        isRevoked = wire.revoked != 0
    }
}

extension Build {
    init(_ wire: Attestd__V1__Build) {
        self.init(
            category: wire.validation_category == 0 ? nil : Category(rawValue: wire.validation_category),
            bundleVersion: wire.bundle_version.len == 0 ? nil : wire.bundle_version.text)
    }
}

extension Arena {
    func key(_ key: EnrolledKey) -> UnsafeMutablePointer<Attestd__V1__Key> {
        make(Attestd__V1__Key.self) {
            $0.key_id = bytes(key.publicKey.id.description)
            $0.subject = bytes(key.subject.bytes)
            $0.public_key = bytes(key.publicKey.point)
            $0.counter = key.counter
            $0.attested_at = timestamp(key.attestedAt)
            $0.last_used_at = timestamp(key.lastUsedAt)
            $0.revoked = key.isRevoked ? 1 : 0
        }
    }

    func build(_ build: Build) -> UnsafeMutablePointer<Attestd__V1__Build> {
        make(Attestd__V1__Build.self) {
            $0.validation_category = build.category?.rawValue ?? 0
            $0.bundle_version = bytes(build.bundleVersion ?? "")
        }
    }
}
