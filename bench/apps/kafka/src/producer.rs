//! A worker's own producer, which sends one message at a time and waits for its acknowledgement.

use std::sync::mpsc;

use anyhow::Result;
use rdkafka::ClientContext;
use rdkafka::error::KafkaResult;
use rdkafka::producer::{BaseRecord, DeliveryResult, ProducerContext, ThreadedProducer};

use crate::broker::Topic;

/// Random, so that other runs' messages in the topic cannot pass for this one's.
pub type MessageId = u128;

pub struct Producer {
    client: ThreadedProducer<Reporter>,
    reports: mpsc::Receiver<KafkaResult<()>>,
    topic: String,
}

impl Producer {
    /// librdkafka connects and gets its producer id in the background. An empty message waits for
    /// both, so that they count as the worker's start and delay no task.
    pub fn connect(topic: &Topic) -> Result<Self> {
        let (reporter, reports) = mpsc::channel();
        let client = (topic.client())
            .set("enable.idempotence", "true")
            .set("linger.ms", "0")
            .set("message.timeout.ms", "10000")
            .create_with_context(Reporter(reporter))?;
        let producer = Self {
            client,
            reports,
            topic: topic.name.clone(),
        };
        producer.send(None)?;
        Ok(producer)
    }

    pub fn send(&self, id: Option<MessageId>) -> Result<()> {
        let bytes = id.map(MessageId::to_be_bytes);
        let payload = bytes.as_ref().map_or(&[][..], |bytes| bytes);
        let record = BaseRecord::<(), _>::to(&self.topic).payload(payload);
        self.client.send(record).map_err(|(error, _)| error)?;
        Ok(self.reports.recv()??)
    }
}

struct Reporter(mpsc::Sender<KafkaResult<()>>);

impl ClientContext for Reporter {}

impl ProducerContext for Reporter {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        let result = result.as_ref().map_err(|(error, _)| error.clone());
        _ = self.0.send(result.map(drop));
    }
}
