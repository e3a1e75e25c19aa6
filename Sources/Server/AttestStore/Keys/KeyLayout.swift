import AttestModel

/// Where each field is in a key's record, for Swift and for the scripts. docs/reference/storage.md has the same table.
///
/// With a 36-byte subject, a record just fits Redis's 128-byte allocation. That is why it leaves out the first byte of
/// the public key's point.
enum KeyLayout {
    enum Flag {
        static let revoked: UInt8 = 1
        /// The record then ends with the risk metric and its time.
        static let hasRisk: UInt8 = 2
        static let blocked: UInt8 = 4
        /// `lastUsedAt` then holds the time of the key's import, and no use is known.
        static let isUseUnknown: UInt8 = 8
    }

    static let format: UInt8 = 1
    static let flags = 1
    static let counter = 2..<6
    static let window = 6..<14
    static let lastUsedAt = 14..<18
    static let attestedAt = 18..<24
    static let coordinates = 24..<88
    static let subject = 88

    /// The same names for a script. Lua counts a string's bytes from 1, and SETRANGE counts them from 0.
    static let lua = """
        local FORMAT, SUBJECT_FIRST, RISK_SIZE = \(format), \(subject + 1), \(Risk.recordSize)
        local REVOKED, HAS_RISK, BLOCKED = \(Flag.revoked), \(Flag.hasRisk), \(Flag.blocked)
        local USE_UNKNOWN = \(Flag.isUseUnknown)

        local function hasFlag(flags, flag)
          return flags % (2 * flag) >= flag
        end

        local function subjectOf(record, hasRisk)
          local last = hasRisk and #record - RISK_SIZE or #record
          return string.sub(record, SUBJECT_FIRST, last)
        end

        """
}
