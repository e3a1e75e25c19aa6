package let attestdVersion = "0.1.0"
