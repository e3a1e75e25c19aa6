import CAttestZlib

package enum GzipFailure: Error {
    case damaged
    case tooLarge
}

/// Unpacks one whole gzip member, and stops as soon as the result is over the limit.
package func gunzipped(_ packed: [UInt8], atMost limit: Int) throws(GzipFailure) -> [UInt8] {
    // zlib keeps the stream's address, so it must not move.
    let stream = UnsafeMutablePointer<z_stream>.allocate(capacity: 1)
    stream.initialize(to: z_stream())
    defer {
        inflateEnd(stream)
        stream.deallocate()
    }
    var status = attest_gunzip_begin(stream)
    var unpacked: [UInt8] = []
    packed.withUnsafeBufferPointer { input in
        stream.pointee.next_in = input.baseAddress
        stream.pointee.avail_in = UInt32(input.count)
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: 16_384) { piece in
            while status == Z_OK, unpacked.count <= limit {
                stream.pointee.next_out = piece.baseAddress
                stream.pointee.avail_out = UInt32(piece.count)
                status = inflate(stream, Z_NO_FLUSH)
                unpacked += piece.dropLast(Int(stream.pointee.avail_out))
            }
        }
    }
    guard unpacked.count <= limit else { throw .tooLarge }
    guard status == Z_STREAM_END, stream.pointee.avail_in == 0 else { throw .damaged }
    return unpacked
}
