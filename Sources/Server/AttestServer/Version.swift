package let attestdVersion = "0.4.0"
