displayName: attestd
type: middleware
import: attestd
summary: Asks attestd about each request.
testData: {}
