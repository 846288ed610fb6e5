//! Databases on the server that `tests/run` starts.

pub async fn execute(url: &str, statement: &str) {
    try_execute(url, statement).await.unwrap();
}

pub async fn try_execute(url: &str, statement: &str) -> Result<(), tokio_postgres::Error> {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(statement).await
}

pub async fn new_database() -> String {
    let url = std::env::var("NEXUS_TEST_POSTGRES").expect("NEXUS_TEST_POSTGRES is the URL that tests/postgres prints");
    let name = format!("test_{}", &nexus_net::secrets::random_token().unwrap()[..16]);
    execute(&url, &format!("CREATE DATABASE {name}")).await;
    format!("{}/{name}", url.rsplit_once('/').unwrap().0)
}

/// The options with which the command uses a new database.
pub fn new_store() -> String {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    format!(" --store {}", runtime.block_on(new_database()))
}
