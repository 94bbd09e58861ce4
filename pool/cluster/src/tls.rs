//! The certificates for a connection to either server.

use std::fmt;

use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::Error;

/// Certificates for a `rediss://` or `https://` server. The server is always verified.
///
/// Connections use rustls's process-wide provider if the app has installed one, and otherwise ring.
/// A `rediss://` limit installs ring as that provider, so install your own first.
///
/// ```no_run
/// use std::fs::read;
///
/// let tls = littlepool_cluster::Tls::new()
///     .root_certificates(read("ca.pem")?)?
///     .client_certificate(read("client.pem")?, read("client.key")?)?;
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Default)]
pub struct Tls {
    pub(crate) roots: Option<Vec<u8>>,
    /// A certificate chain and its private key.
    pub(crate) client: Option<(Vec<u8>, Vec<u8>)>,
}

impl Tls {
    /// Trusts the system's root certificates, and presents none of its own.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trusts these certificates in place of the system's.
    ///
    /// # Errors
    ///
    /// If the text is not one or more PEM certificates.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Result<Self, Error> {
        root_store(self.roots.insert(pem.into()))?;
        Ok(self)
    }

    /// Presents this certificate chain to a server that asks for one.
    ///
    /// # Errors
    ///
    /// If either is not PEM, or the key is not the certificate's.
    pub fn client_certificate(
        mut self,
        chain_pem: impl Into<Vec<u8>>,
        key_pem: impl Into<Vec<u8>>,
    ) -> Result<Self, Error> {
        let (chain, key) = self.client.insert((chain_pem.into(), key_pem.into()));
        certified_key(chain, key)?;
        Ok(self)
    }

    #[cfg(feature = "etcd")]
    pub(crate) fn client_config(&self) -> Result<rustls::ClientConfig, Error> {
        let mut roots = RootCertStore::empty();
        match &self.roots {
            Some(pem) => roots = root_store(pem)?,
            None => {
                _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs)
            }
        }
        let unusable = |error| Error::new(format!("the TLS provider is unusable: {error}"));
        let config = rustls::ClientConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .with_root_certificates(roots);
        let Some((chain, key)) = &self.client else {
            return Ok(config.with_no_client_auth());
        };
        let identity = rustls::sign::SingleCertAndKey::from(certified_key(chain, key)?);
        Ok(config.with_client_cert_resolver(std::sync::Arc::new(identity)))
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls")
            .field("has_root_certificates", &self.roots.is_some())
            .field("has_client_certificate", &self.client.is_some())
            .finish()
    }
}

/// The process's provider if the app has installed one, and otherwise ring.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build"
)]
pub(crate) fn provider() -> CryptoProvider {
    let installed = CryptoProvider::get_default().map(|provider| CryptoProvider::clone(provider));
    installed.unwrap_or_else(rustls::crypto::ring::default_provider)
}

fn root_store(pem: &[u8]) -> Result<RootCertStore, Error> {
    let mut store = RootCertStore::empty();
    for certificate in certificates(pem, "the root certificates hold")? {
        let invalid = |error| Error::new(format!("a root certificate is invalid: {error}"));
        store.add(certificate).map_err(invalid)?;
    }
    Ok(store)
}

fn certified_key(chain: &[u8], key: &[u8]) -> Result<CertifiedKey, Error> {
    let chain = certificates(chain, "the client's chain holds")?;
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| Error::new("the client's key is not an unencrypted PEM private key"))?;
    CertifiedKey::from_der(chain, key, &provider()).map_err(|error| {
        Error::new(format!(
            "the client's key does not fit its certificate: {error}"
        ))
    })
}

/// The parser's own errors are left out. They can quote a line, which may be part of a key.
fn certificates(pem: &[u8], subject: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(all) if all.is_empty() => Err(Error::new(format!("{subject} no PEM certificate"))),
        Ok(all) => Ok(all),
        Err(_) => Err(Error::new(format!("{subject} malformed PEM"))),
    }
}
