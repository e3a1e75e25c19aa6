"""Certificate authorities for tests of TLS."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

LOOPBACK = (x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1")))


class Identity:
    """A key and its certificate, in two files. Without an issuer it is an authority."""

    def __init__(self, folder, name, issuer=None, names=LOOPBACK):
        self.key, self.name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
        now, day, signer = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1), issuer or self
        builder = x509.CertificateBuilder(
            signer.name, self.name, self.key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        role = x509.SubjectAlternativeName(names) if issuer else x509.BasicConstraints(ca=True, path_length=None)
        self.pem = builder.add_extension(role, False).sign(signer.key, hashes.SHA256()).public_bytes(Encoding.PEM)
        self.key_pem = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        self.file, self.key_file = str(folder / f"{name}.pem"), str(folder / f"{name}-key.pem")
        (folder / f"{name}.pem").write_bytes(self.pem)
        (folder / f"{name}-key.pem").write_bytes(self.key_pem)
