import AttestSupport

/// What the path of an app's request stands for. Gateways route by the normalised path, and backends may not.
enum PathMeaning: Equatable {
    case ordinary
    /// It has a dot segment, so the gateway may have chosen the action of another path than the backend will serve.
    case ambiguous
    case deviceCall(DeviceCall)
    /// It is under `device_path` in some spelling, and is not exactly the path of a call.
    case unknownDeviceCall

    /// `target` is the path and the query, as the app sent them.
    init(of target: [UInt8], devicePath: [UInt8]) {
        let path = target.prefix { $0 != UInt8(ascii: "?") }
        if path.starts(with: devicePath) {
            self = DeviceCall(name: path.dropFirst(devicePath.count)).map(Self.deviceCall) ?? .unknownDeviceCall
        } else if path.hasOnlyOneSpelling {
            self = .ordinary
        } else {
            self.init(ofDecoded: percentDecodedBytes(Array(path)), devicePath: devicePath)
        }
    }

    private init(ofDecoded path: [UInt8], devicePath: [UInt8]) {
        if path.withSlashesMerged.starts(with: percentDecodedBytes(devicePath).withSlashesMerged) {
            self = .unknownDeviceCall
        } else {
            self = path.hasDotSegment ? .ambiguous : .ordinary
        }
    }
}

/// The calls that an app makes under `device_path`. The raw values are the last part of their paths.
enum DeviceCall: String {
    case admission
    case enrol
    case challenge
    case token
    case quotas

    fileprivate init?(name: ArraySlice<UInt8>) {
        let longerThanAnyName = 16
        self.init(rawValue: String(decoding: name.prefix(longerThanAnyName), as: UTF8.self))
    }
}

extension ArraySlice<UInt8> {
    /// True of most paths, which then need no copy: they have no escape, no dot and no doubled slash.
    fileprivate var hasOnlyOneSpelling: Bool {
        var previous: UInt8 = 0
        for byte in self {
            if byte == UInt8(ascii: "%") || byte == .dot || (byte == .slash && previous == .slash) { return false }
            previous = byte
        }
        return true
    }
}

extension [UInt8] {
    fileprivate var withSlashesMerged: [UInt8] {
        var merged: [UInt8] = []
        for byte in self where byte != .slash || merged.last != .slash { merged.append(byte) }
        return merged
    }

    /// Some servers also end a segment at a backslash or a semicolon.
    fileprivate var hasDotSegment: Bool {
        var length = 0
        var hasOnlyDots = true
        for byte in self + [.slash] {
            if byte == .slash || byte == UInt8(ascii: "\\") || byte == UInt8(ascii: ";") {
                if hasOnlyDots, (1...2).contains(length) { return true }
                length = 0
                hasOnlyDots = true
            } else {
                length += 1
                hasOnlyDots = hasOnlyDots && byte == .dot
            }
        }
        return false
    }
}

extension UInt8 {
    fileprivate static let slash = UInt8(ascii: "/")
    fileprivate static let dot = UInt8(ascii: ".")
}
