//! A real nginx in front of the server, on loopback, with a certificate of its own.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use tokio::net::TcpStream;

use super::{BACKLOG, Front, free_port};

/// The requests that `limit_req` allows beyond its rate.
pub const BURST: u64 = 5;

pub struct Nginx {
    pub address: SocketAddr,
    process: Child,
    folder: TempDir,
}

pub fn program() -> Result<PathBuf> {
    // Debian leaves /usr/sbin out of an ordinary user's PATH.
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join("nginx")).find(|program| program.is_file()).context(
        "the benchmark needs nginx, which is neither on PATH nor in /usr/sbin: \
         install it, on Debian with `apt-get install nginx-light`",
    )
}

impl Nginx {
    pub async fn start(front: Front, limit_req: Option<u64>, upstream: SocketAddr) -> Result<Self> {
        let (folder, port) = (tempfile::tempdir()?, free_port()?);
        let address = port.local_addr()?;
        let identity = rcgen::generate_simple_self_signed([address.ip().to_string()])?;
        fs::write(folder.path().join("certificate.pem"), identity.cert.pem())?;
        fs::write(folder.path().join("key.pem"), identity.signing_key.serialize_pem())?;
        fs::write(folder.path().join("nginx.conf"), configuration(front, limit_req, address, upstream))?;

        let mut command = Command::new(program()?);
        let process = command.arg("-p").arg(folder.path()).args(["-c", "nginx.conf"]).spawn()?;
        let mut nginx = Self { address, process, folder };
        for _ in 0..1000 {
            if TcpStream::connect(address).await.is_ok() {
                return Ok(nginx);
            }
            if let Some(status) = nginx.process.try_wait()? {
                bail!("nginx ended at once, with {status}");
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        bail!("nginx did not listen within 10 s")
    }

    pub fn certificate(&self) -> PathBuf {
        self.folder.path().join("certificate.pem")
    }

    pub fn rejected(&self) -> Result<u64> {
        Ok(fs::read_to_string(self.folder.path().join("rejected.log"))?.lines().count() as u64)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// What a client can see is left on nginx's defaults: 128 streams, and 1,000 requests a connection.
fn configuration(front: Front, limit_req: Option<u64>, address: SocketAddr, upstream: SocketAddr) -> String {
    let http2 = if front == Front::Http1 { "" } else { "http2" };
    let gzip = if front == Front::Http2WithGzip { "on" } else { "off" };
    let limit = limit_req.map_or_else(String::new, |rate| {
        format!("limit_req_zone all zone=all:1m rate={rate}r/s; limit_req zone=all burst={BURST} nodelay;")
    });
    format!(
        "daemon off;
        master_process off;
        pid nginx.pid;
        error_log stderr emerg;
        events {{ worker_connections 16384; }}
        http {{
            {limit}
            limit_req_status 429;
            map $limit_req_status $wait {{ REJECTED 1; }}
            add_header Retry-After $wait always;
            access_log rejected.log combined if=$wait;
            client_body_temp_path temp;
            proxy_temp_path temp;
            fastcgi_temp_path temp;
            scgi_temp_path temp;
            uwsgi_temp_path temp;
            upstream api {{ server {upstream}; keepalive 1024; }}
            server {{
                listen {address} ssl {http2} backlog={BACKLOG};
                ssl_protocols TLSv1.3;
                ssl_certificate certificate.pem;
                ssl_certificate_key key.pem;
                gzip {gzip};
                gzip_types application/json;
                client_max_body_size 0;
                location / {{
                    proxy_pass http://api;
                    proxy_http_version 1.1;
                    proxy_set_header Connection '';
                    proxy_next_upstream off;
                    proxy_request_buffering off;
                    proxy_max_temp_file_size 0;
                }}
            }}
        }}"
    )
}
