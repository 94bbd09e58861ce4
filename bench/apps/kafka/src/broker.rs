//! Where the messages go.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;

/// As to a broker on another continent.
const MOCK_ROUND_TRIP: Duration = Duration::from_millis(100);
/// The mock keeps 5 MB of each partition, and a fetch gets one batch from each.
const MOCK_PARTITIONS: i32 = 64;

#[derive(Clone)]
pub struct Topic {
    pub broker: String,
    pub name: String,
}

impl Topic {
    pub fn client(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.broker);
        config
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {:?} at {}", self.name, self.broker)
    }
}

/// librdkafka's own broker, on a loopback port.
pub struct Mock(MockCluster<'static, DefaultProducerContext>);

impl Mock {
    pub fn start(topic: &str) -> Result<Self> {
        let cluster = MockCluster::new(1)?;
        cluster.create_topic(topic, MOCK_PARTITIONS, 1)?;
        cluster.broker_round_trip_time(1, MOCK_ROUND_TRIP)?;
        Ok(Self(cluster))
    }

    pub fn remove_delay(&self) -> Result<()> {
        Ok(self.0.broker_round_trip_time(1, Duration::ZERO)?)
    }

    pub fn address(&self) -> String {
        self.0.bootstrap_servers()
    }
}
