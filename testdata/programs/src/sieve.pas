{ A unit with a class, for primes.pas. }
unit Sieve;

{$mode objfpc}

interface

type
  TSieve = class
  private
    Composite: array[0..9999] of Boolean;
    procedure CrossOut(Prime: Integer);
  public
    procedure Run;
    function CountPrimes: Integer;
  end;

function DigitSum(Value: Integer): Integer;

implementation

procedure TSieve.CrossOut(Prime: Integer);
var
  Multiple: Integer;
begin
  Multiple := Prime * Prime;
  while Multiple <= High(Composite) do
  begin
    Composite[Multiple] := True;
    Inc(Multiple, Prime);
  end;
end;

procedure TSieve.Run;
var
  Candidate: Integer;
begin
  for Candidate := 2 to 99 do
    if not Composite[Candidate] then
      CrossOut(Candidate);
end;

function TSieve.CountPrimes: Integer;
var
  Candidate: Integer;
begin
  Result := 0;
  for Candidate := 2 to High(Composite) do
    if not Composite[Candidate] then
      Inc(Result);
end;

function DigitSum(Value: Integer): Integer;

  function LastDigit: Integer;
  begin
    Result := Value mod 10;
  end;

begin
  Result := 0;
  while Value > 0 do
  begin
    Inc(Result, LastDigit);
    Value := Value div 10;
  end;
end;

end.
