/// What a call shows of who made it.
package struct Credentials: Sendable {
    /// The header's value.
    package let authorization: [UInt8]?
    /// The DNS names and URIs in the client's verified certificate.
    package let certificateNames: [[UInt8]]

    package init(authorization: [UInt8]?, certificateNames: [[UInt8]]) {
        self.authorization = authorization
        self.certificateNames = certificateNames
    }
}

/// Whoever a gate has let in. The server only carries it to the method's handler.
package typealias Principal = AnyObject & Sendable

/// Judges a call by its headers, before any of its message is kept.
package protocol Gate: Sendable {
    /// `path` is the method's, such as `/attestd.v1.KeyService/ExportKeys`.
    func authorize(_ credentials: Credentials, to path: String) throws(Status) -> any Principal
}
