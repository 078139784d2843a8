//! What a batch can take its rows from.

use std::fmt::Display;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};

/// A row's id with its body or its call, or why it could not be read.
pub(super) type ReadRow<Body> = Result<(String, Body), String>;

/// The rows of a batch: an iterator or a [`Stream`] of [`Row`]s.
///
/// `Source` only keeps the two apart, and is inferred.
#[diagnostic::on_unimplemented(
    note = "a batch takes a `Send` iterator or stream of `(id, {Body})`, or of `Result<(id, {Body}), E>`"
)]
pub trait Rows<'a, Body, Source> {
    #[doc(hidden)]
    fn into_rows(self) -> BoxStream<'a, ReadRow<Body>>;
}

/// One row of a batch: `(id, call)` for [`Client::batch`](crate::Client::batch), and `(external id, body)` for
/// `create_many`. It may be a `Result` of that, as a CSV reader, a database or a list gives.
pub trait Row<Body> {
    #[doc(hidden)]
    fn read(self) -> ReadRow<Body>;
}

impl<Id: Display, Body> Row<Body> for (Id, Body) {
    fn read(self) -> ReadRow<Body> {
        Ok((self.0.to_string(), self.1))
    }
}

impl<Id: Display, Body, E: Display> Row<Body> for Result<(Id, Body), E> {
    fn read(self) -> ReadRow<Body> {
        self.map_err(|error| format!("{error:#}"))?.read()
    }
}

#[doc(hidden)]
#[derive(Debug)]
pub enum FromIterator {}

#[doc(hidden)]
#[derive(Debug)]
pub enum FromStream {}

impl<'a, R, Body> Rows<'a, Body, FromIterator> for R
where
    R: IntoIterator<Item: Row<Body>, IntoIter: Send + 'a>,
{
    fn into_rows(self) -> BoxStream<'a, ReadRow<Body>> {
        stream::iter(self).map(|row| row.read()).boxed()
    }
}

impl<'a, R, Body> Rows<'a, Body, FromStream> for R
where
    R: Stream<Item: Row<Body>> + Send + 'a,
{
    fn into_rows(self) -> BoxStream<'a, ReadRow<Body>> {
        self.map(|row| row.read()).boxed()
    }
}
