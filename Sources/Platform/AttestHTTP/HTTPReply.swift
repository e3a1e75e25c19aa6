package struct HTTPReply: Equatable, Sendable {
    package let status: Int
    package let body: [UInt8]

    package init(_ status: Int, bytes: [UInt8]) {
        self.status = status
        body = bytes
    }

    package init(_ status: Int, _ text: String = "") {
        self.init(status, bytes: Array(text.utf8))
    }

    package var text: String {
        String(decoding: body, as: UTF8.self)
    }
}
