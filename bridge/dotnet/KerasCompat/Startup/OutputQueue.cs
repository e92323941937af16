using System.Collections.Concurrent;

namespace KerasCompat;

/// <summary>
/// Gives Python's text to a writer, in order, and from one thread at a time. The thread that is writing may
/// be waiting for this one, so after a short wait this one leaves its text for that thread to write.
/// </summary>
internal static class OutputQueue
{
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(1);
    private static readonly ConcurrentQueue<(TextWriter Writer, string Text)> Pending = new();
    private static readonly Lock Gate = new();

    public static void Write(TextWriter writer, string text)
    {
        TimeSpan wait = Pending.IsEmpty ? Patience : TimeSpan.Zero; // a backlog has been waited for already
        Pending.Enqueue((writer, text));
        // The queue is looked at again after the gate opens, or the last text could be left behind.
        while (!Pending.IsEmpty && Gate.TryEnter(wait))
        {
            try
            {
                while (Pending.TryDequeue(out (TextWriter Writer, string Text) next))
                {
                    next.Writer.Write(next.Text);
                    next.Writer.Flush();
                }
            }
            finally
            {
                Gate.Exit();
            }
        }
    }
}
