//! Standard input and output, without a thread of their own where the system allows it.

use tokio::io::{AsyncRead, AsyncWrite};

/// Standard input and output. Node gives its children sockets in place of pipes, and rmcp would pass each of their messages between threads.
pub fn standard_streams() -> (Box<dyn AsyncRead + Unpin + Send>, Box<dyn AsyncWrite + Unpin + Send>) {
    #[cfg(unix)]
    if let Some((input, output)) = sockets() {
        return (Box::new(input), Box::new(output));
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    (Box::new(input), Box::new(output))
}

#[cfg(unix)]
fn sockets() -> Option<(tokio::net::UnixStream, tokio::net::UnixStream)> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;

    let socket = |stream: BorrowedFd<'_>| {
        Some(UnixStream::from(stream.try_clone_to_owned().ok()?)).filter(|socket| socket.local_addr().is_ok())
    };
    let (input, output) = (socket(std::io::stdin().as_fd())?, socket(std::io::stdout().as_fd())?);
    let registered = |socket: UnixStream| {
        let socket = socket.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(socket));
        socket.inspect_err(|error| tracing::warn!("cannot wait on a standard stream: {error}")).ok()
    };
    Some((registered(input)?, registered(output)?))
}
