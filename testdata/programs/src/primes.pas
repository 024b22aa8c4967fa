{ Counts primes. Built by Free Pascal: for win64 with DWARF, for win32 with stabs. }
program Primes;

{$mode objfpc}

uses
  Sieve;

function FindPrimes: Integer;
var
  Numbers: TSieve;
begin
  Numbers := TSieve.Create;
  Numbers.Run;
  Result := Numbers.CountPrimes;
  Numbers.Free;
end;

begin
  ExitCode := DigitSum(FindPrimes) and 1;
end.
