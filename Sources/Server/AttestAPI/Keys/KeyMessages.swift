import AttestModel
import AttestVerifier
import CAttestMessages
import FoundationEssentials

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
        risk = (wire.risk?.pointee).map(Risk.init)
    }
}

extension PortableKey {
    init(_ wire: Attestd__V1__Key) {
        self.init()
        keyID = wire.key_id.bytes
        subject = wire.subject.bytes
        publicKey = wire.public_key.bytes
        counter = wire.counter
        isRevoked = wire.revoked != 0
        receipt = wire.receipt.bytes
        environment = wire.environment.name
        attestedAt = wire.attested_at?.pointee.date
        lastUsedAt = wire.last_used_at?.pointee.date
        risk = (wire.risk?.pointee).map(Risk.init)
    }
}

extension KeyID {
    init(_ wire: ProtobufCBinaryData) throws(CallFailure) {
        do {
            try self.init(base64: wire.bytes)
        } catch {
            throw .invalidArgument(error.detail)
        }
    }
}

extension Risk {
    init(_ wire: Attestd__V1__Risk) {
        self.init(metric: wire.metric, reportedAt: wire.reported_at?.pointee.date ?? Self.unknownTime)
    }
}

extension Build {
    init(_ wire: Attestd__V1__Build) {
        self.init(
            category: wire.validation_category == 0 ? nil : Category(rawValue: wire.validation_category),
            bundleVersion: wire.bundle_version.len == 0 ? nil : wire.bundle_version.text,
            codeHash: wire.code_hash.len == 0 ? nil : wire.code_hash.bytes)
    }
}

extension DeviceSystem {
    init(_ wire: Attestd__V1__System) {
        self.init(
            osVersion: wire.os_version.len == 0 ? nil : wire.os_version.text,
            platform: wire.platform.len == 0 ? nil : wire.platform.text)
    }
}

extension Arena {
    func key(_ key: PortableKey) -> UnsafeMutablePointer<Attestd__V1__Key> {
        make(Attestd__V1__Key.self) {
            $0.key_id = bytes(key.keyID)
            $0.subject = bytes(key.subject)
            $0.public_key = bytes(key.publicKey)
            $0.counter = key.counter
            $0.attested_at = timestamp(key.attestedAt)
            $0.last_used_at = timestamp(key.lastUsedAt)
            $0.revoked = key.isRevoked ? 1 : 0
            $0.risk = key.risk.map(risk)
            $0.receipt = bytes(key.receipt)
            $0.environment = bytes(key.environment)
        }
    }

    func risk(_ risk: Risk) -> UnsafeMutablePointer<Attestd__V1__Risk> {
        make(Attestd__V1__Risk.self) {
            $0.metric = risk.metric
            $0.reported_at = risk.reportedAt == Risk.unknownTime ? nil : timestamp(risk.reportedAt)
        }
    }

    func build(_ build: Build) -> UnsafeMutablePointer<Attestd__V1__Build> {
        make(Attestd__V1__Build.self) {
            $0.validation_category = build.category?.rawValue ?? 0
            $0.bundle_version = bytes(build.bundleVersion ?? "")
            $0.code_hash = bytes(build.codeHash ?? [])
        }
    }

    func system(_ system: DeviceSystem) -> UnsafeMutablePointer<Attestd__V1__System> {
        make(Attestd__V1__System.self) {
            $0.os_version = bytes(system.osVersion ?? "")
            $0.platform = bytes(system.platform ?? "")
        }
    }
}
