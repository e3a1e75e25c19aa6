import AttestSupport
import CAttestCurl
import FoundationEssentials

package struct OutgoingRequest: Sendable {
    let origin: HTTPOrigin
    let path: String
    let headers: [String]
    let body: [UInt8]?
    let timeout: Duration

    /// It is a POST with a body, and a GET without. Each header is `Name: value`. The timeout covers the whole exchange.
    package init(to origin: HTTPOrigin, path: String, headers: [String], body: [UInt8]?, timeout: Duration) {
        self.origin = origin
        self.path = path
        self.headers = headers
        self.body = body
        self.timeout = timeout
    }
}

/// There was no whole reply.
package struct HTTPFailure: Error, CustomStringConvertible {
    package let description: String
    /// Whether another attempt could end otherwise, as it cannot with a certificate that does not verify.
    package let isTransient: Bool
}

/// One exchange, as libcurl holds it.
// Sendable because it is handed to the client's thread once it is set up, and stays there.
final class Transfer: @unchecked Sendable {
    private static let maxReplySize = 64 * 1024
    private static let rootsFile = ProcessInfo.processInfo.environment["SSL_CERT_FILE"]

    let handle = curl_easy_init()
    private let completion: (Result<HTTPReply, HTTPFailure>) -> Void
    private let errorText = UnsafeMutablePointer<CChar>.allocate(capacity: Int(CURL_ERROR_SIZE))
    private var headers: UnsafeMutablePointer<curl_slist>?
    private var received: [UInt8] = []

    init(_ request: OutgoingRequest, completion: @escaping (Result<HTTPReply, HTTPFailure>) -> Void) {
        self.completion = completion
        errorText.initialize(to: 0)
        // Without the empty Expect, libcurl would wait for permission to send a large body.
        for header in request.headers + ["Expect:"] { headers = curl_slist_append(headers, header) }
        attest_curl_set_text(handle, CURLOPT_URL, request.origin.description + request.path)
        attest_curl_set_pointer(handle, CURLOPT_HTTPHEADER, headers)
        if let body = request.body {
            attest_curl_set_number(handle, CURLOPT_POSTFIELDSIZE, body.count)
            attest_curl_set_pointer(handle, CURLOPT_COPYPOSTFIELDS, body + [0])
        }
        attest_curl_set_number(handle, CURLOPT_TIMEOUT_MS, Int(request.timeout.wholeMilliseconds))
        attest_curl_set_number(handle, CURLOPT_NOSIGNAL, 1)
        attest_curl_set_number(handle, CURLOPT_TCP_KEEPALIVE, 1)
        attest_curl_set_number(handle, CURLOPT_SSLVERSION, Int(CURL_SSLVERSION_TLSv1_2))
        attest_curl_set_text(handle, CURLOPT_USERAGENT, "attestd")
        if let file = Self.rootsFile, !file.isEmpty { attest_curl_set_text(handle, CURLOPT_CAINFO, file) }
        // A proxy would see the credentials of a plain request, which is meant for this machine anyway.
        if !request.origin.isEncrypted { attest_curl_set_text(handle, CURLOPT_PROXY, "") }
        attest_curl_set_pointer(handle, CURLOPT_ERRORBUFFER, errorText)
        attest_curl_set_pointer(handle, CURLOPT_WRITEDATA, Unmanaged.passUnretained(self).toOpaque())
        attest_curl_set_writer(handle) { bytes, _, count, owner in
            guard let owner else { return 0 }
            let transfer = Unmanaged<Transfer>.fromOpaque(owner).takeUnretainedValue()
            transfer.received += UnsafeRawBufferPointer(start: bytes, count: count)
            return transfer.received.count <= Transfer.maxReplySize ? count : 0
        }
    }

    deinit {
        curl_easy_cleanup(handle)
        curl_slist_free_all(headers)
        errorText.deallocate()
    }

    func finish(with code: CURLcode) {
        guard code != CURLE_OK else {
            return completion(.success(HTTPReply(attest_curl_status(handle), bytes: received)))
        }
        let curlsWords = errorText.pointee == 0 ? curl_easy_strerror(code) : UnsafePointer(errorText)
        var cause = escaped(curlsWords.map { String(cString: $0).trimmed } ?? "")
        if received.count > Self.maxReplySize { cause = "the reply is larger than \(Self.maxReplySize) bytes" }
        let lasting = [
            CURLE_WRITE_ERROR, CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE, CURLE_URL_MALFORMAT,
        ]
        completion(.failure(HTTPFailure(description: cause, isTransient: !lasting.contains(code))))
    }
}
