package import AttestModel
package import AttestNetworking

/// `Check` for one app, which the caller is known to be allowed to use. It also tells a front what to read of a request.
package struct Checker {
    package enum BodyNeed {
        case nothing
        case sha256
        /// The body of one of the app's own calls.
        case whole(maxSize: Int)
    }

    let app: App
    let shedder: LoadShedder

    /// The header in which a gateway names the subject, in lower case.
    package var subjectHeader: String? {
        app.rules.settings.subjectHeader
    }

    /// The headers that hold the tokens of the app's providers, in lower case.
    package var providerHeaders: [String] {
        app.rules.providerHeaders
    }

    /// For a front that has a request's head, and need not keep its body.
    package func bodyNeed(of request: CheckRequest) -> BodyNeed {
        if request.http.path.starts(with: app.rules.devicePath) { return .whole(maxSize: Enrolment.maxSize) }
        return request.headers.assertion.isEmpty ? .nothing : .sha256
    }

    /// Unless it throws, it calls `completion` once, which may be before it returns.
    package func check(
        _ request: CheckRequest, for call: CallLifetime, completion: @escaping AppAttestService.CheckCompletion
    ) throws(CallFailure) {
        try app.policies.checkIsReadyToDecide()
        try CheckFlow(app: app, shedder: shedder, call: call).start(request, completion: completion)
    }
}
