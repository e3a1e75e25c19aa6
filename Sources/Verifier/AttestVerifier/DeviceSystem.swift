/// What Apple's certificate says about a device at enrolment.
public struct DeviceSystem: Equatable, Sendable {
    /// Such as "26.1".
    public let osVersion: String?
    /// Such as "iphoneos" or "macosx". Older systems do not say.
    public let platform: String?

    package init(osVersion: String?, platform: String?) {
        self.osVersion = osVersion
        self.platform = platform
    }

    init(certifiedBy leaf: Certificate) {
        func text(_ tag: Int) -> String? {
            (try? leaf.appleField(tag, in: OID.appleSystem)).map { String(decoding: $0, as: UTF8.self) }
        }
        self.init(osVersion: text(OID.osVersionTag), platform: text(OID.platformTag))
    }
}
